// The test device stands in for CUDA.

#include "ort/fixtures.h"

namespace tenon::test {
namespace {

using OrtCuda = OrtTest;

TEST_F(OrtCuda, ASessionOnAGpuTakesAndGivesHostValues) {
  Ort::SessionOptions options;
  OrtCUDAProviderOptions cuda;
  cuda.device_id = 1;
  options.AppendExecutionProvider_CUDA(cuda);
  Ort::Session session = load("add", options);
  const std::vector<Ort::Value> outputs = run(session, {tensor({1, 2}), tensor({3, 4})});
  EXPECT_THAT(elements(outputs[1]), ElementsAre(3, 8));
  EXPECT_THAT(Ort::GetAvailableProviders(), ElementsAre("CUDAExecutionProvider", "CPUExecutionProvider"));
}

TEST_F(OrtCuda, TheMemoryLimitHoldsAndTheDumpNamesTheDevice) {
  Ort::CUDAProviderOptions cuda;
  cuda.Update({{"device_id", "1"}, {"gpu_mem_limit", "12000000"}, {"cudnn_conv_algo_search", "HEURISTIC"}});
  Ort::SessionOptions options;
  options.AppendExecutionProvider_CUDA_V2(*cuda);
  Ort::Session session = load("slow", options);
  EXPECT_THAT([&] { run(session, {tensor(std::vector<float>(2048 * 512), {2048, 512})}); },
              fails(ORT_FAIL, "on cuda:1"));
}

TEST_F(OrtCuda, WhatCannotBeHonouredIsRefused) {
  Ort::SessionOptions options;
  OrtCUDAProviderOptions plain;
  plain.device_id = 2;
  EXPECT_THAT([&] { options.AppendExecutionProvider_CUDA(plain); },
              fails(ORT_NOT_IMPLEMENTED, "sees 2 CUDA devices"));
  plain.has_user_compute_stream = 1;
  EXPECT_THAT([&] { options.AppendExecutionProvider_CUDA(plain); },
              fails(ORT_NOT_IMPLEMENTED, "has_user_compute_stream"));
  Ort::CUDAProviderOptions cuda;
  EXPECT_THAT([&] { cuda.Update({{"gpu_external_alloc", "1"}}); },
              fails(ORT_NOT_IMPLEMENTED, "gpu_external_alloc"));
  EXPECT_THAT([&] { cuda.Update({{"device_id", "first"}}); }, fails(ORT_INVALID_ARGUMENT, "whole number"));
}

}  // namespace
}  // namespace tenon::test
