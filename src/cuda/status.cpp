#include "cuda/status.h"

#include <cstdio>

namespace tenon::cuda {

void fail(const char* call, const char* reason, bool is_out_of_memory) {
  thread_local std::array<char, 256> message;
  std::snprintf(message.data(), message.size(), "%s: %s", call, reason);
  throw Failure{{message.data(), is_out_of_memory}};
}

void check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  // Or it would be blamed on the thread's next kernel as well.
  cudaGetLastError();
  fail(call, cudaGetErrorString(result), result == cudaErrorMemoryAllocation);
}

void check(cublasStatus_t result, const char* call) {
  if (result == CUBLAS_STATUS_SUCCESS) return;
  fail(call, cublasLtGetStatusString(result), result == CUBLAS_STATUS_ALLOC_FAILED);
}

void check(cudnnStatus_t result, const char* call) {
  if (result == CUDNN_STATUS_SUCCESS) return;
  fail(call, cudnnGetErrorString(result), result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

}  // namespace tenon::cuda
