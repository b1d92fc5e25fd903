// The test device stands in for CUDA.

#include "api/fixtures.h"

namespace tenon {
namespace {

TEST(ApiDevices, AScopeOnAGpuLoadsRunsAndComputes) {
  Environment env;
  Scope gpu = env.new_scope("gpu", {.device = Device::cuda(1)});
  Scope request = gpu.new_scope("request");
  EXPECT_EQ(to_string(request.device()), "cuda:1");
  const Model model = gpu.load(test_model("gather.onnx"));
  const Tensor rows =
      model.run(request, {{"indices", request.tensor<std::int64_t>({3, 4}, {2})}}).tensor("rows");
  EXPECT_THAT(request.ops().add(rows, rows).to_vector<float>(), ElementsAre(6, 6, 6, 6, 8, 8, 8, 8));
  EXPECT_THAT(request.zeros(ElementType::kInt32, {2}).to_vector<std::int32_t>(), ElementsAre(0, 0));
  EXPECT_THAT(request.strings({"a", "b"}, {2}).to_strings(), ElementsAre("a", "b"));
  EXPECT_EQ(request.sequence({rows}).copy_item(request, 0).as_tensor().to_vector<float>(),
            rows.to_vector<float>());
}

TEST(ApiDevices, ACopyChangesTheDeviceAndAMoveDoesNot) {
  Environment env;
  Scope gpu = env.new_scope("gpu", {.device = Device::cuda(0)});
  const Allocator allocator = gpu.allocator();
  const std::size_t blocks = allocator.statistics().live_blocks;
  const Tensor there = gpu.copy_of(env.tensor<float>({1, 2}, {2}));
  EXPECT_TRUE(allocator.is_default());
  EXPECT_EQ(allocator.statistics().live_blocks, blocks + 1);
  EXPECT_THAT([&] { there.move_to(env); }, fails_with(ErrorCode::kInvalidArgument, "copy it"));
  const Tensor back = env.copy_of(there);
  gpu.close();
  EXPECT_THAT(back.to_vector<float>(), ElementsAre(1, 2));
  EXPECT_EQ(allocator.statistics().live_blocks, blocks);
  EXPECT_EQ(env.new_scope("again", {.allocator = allocator}).device(), Device::cuda(0));
  EXPECT_THAT([&] { static_cast<void>(env.new_scope("both", {.allocator = allocator, .device = Device()})); },
              fails_with(ErrorCode::kInvalidArgument, "the allocator is on cuda:0"));
}

}  // namespace
}  // namespace tenon
