#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "cuda/exit_gate.h"
#include "driver/driver.h"

namespace tenon::cuda {

/// Carries a failed call to the driver's edge, where it becomes a Status.
struct Failure {
  driver::Status status;
};

// Each throws Failure unless `call` succeeded.
void check(cudaError_t result, const char* call);
void check(cublasStatus_t result, const char* call);
void check(cudnnStatus_t result, const char* call);

[[noreturn]] void fail(const char* call, const char* reason, bool is_out_of_memory = false);

template <typename Work>
driver::Status guarded(const Work& work) noexcept {
  const ExitGate gate;
  if (!gate.is_open()) return {"the process is exiting"};
  try {
    work();
    return {};
  } catch (const Failure& failure) {
    return failure.status;
  } catch (...) {
    return {"the host is out of memory"};
  }
}

/// The object, for the engine to own. `Destroy` is the library's function.
template <auto Destroy, typename Handle>
driver::Object owned(Handle handle) {
  return {handle, [](void* address) noexcept {
            return guarded([&] { check(Destroy(static_cast<Handle>(address)), "a release"); });
          }};
}

/// A library's descriptor, as a member of a plan.
template <typename Handle, auto Destroy>
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (handle_ != nullptr) Destroy(handle_);
  }

  Handle* place() { return &handle_; }
  operator Handle() const { return handle_; }  // NOLINT(google-explicit-constructor)

 private:
  Handle handle_ = nullptr;
};

}  // namespace tenon::cuda
