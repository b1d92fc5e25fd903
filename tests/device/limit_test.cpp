#include <future>

#include "device/fixtures.h"
#include "memory/default_limit.h"

namespace tenon::core {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

class DeviceLimits : public TestDeviceTest {
 protected:
  static Tensor take(Scope& scope, int64_t bytes) {
    return Tensor::allocate(scope.account(), kUint8, {bytes}, Side::kDevice);
  }

  /// Starts slow.onnx on the paused device, and closes the model and the request under it.
  void leave_work_behind(Scope& parent) {
    const Handle scope = parent.new_child({"doomed"})->handle();
    const Handle model = load(*pin<Scope>(scope), "slow.onnx")->handle();
    const Handle x = make_ramp(root(), {2, 512});
    device.pause(true);
    std::jthread runner([&] {
      EXPECT_THAT([&] { run(*pin<Model>(model), *pin<Scope>(scope), {{"x", x}}); },
                  fails_with(ErrorCode::kClosed));
    });
    EXPECT_TRUE(eventually([&] { return device.pending() > 0; }));
    close(scope);
  }

  void expect_waits_for_the_device(const std::function<void()>& allocate) {
    auto waiting = std::async(std::launch::async, allocate);
    EXPECT_EQ(waiting.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    device.pause(false);
    waiting.get();
  }
};

TEST_F(DeviceLimits, ClosingDoesNotWaitAndMemoryStaysChargedUntilTheWorkEnds) {
  const size_t before = gpu().account()->live_bytes();
  leave_work_behind(gpu());
  EXPECT_GT(device.pending(), 0);
  EXPECT_GE(gpu().account()->live_bytes(), before + 8 * kMebibyte);
  EXPECT_THAT(gpu().account()->dump(), testing::HasSubstr("on cuda:1 (closed, still in use)"));
  device.pause(false);
  EXPECT_TRUE(
      eventually([&] { return gpu().account()->live_bytes() == before && device.live_bytes() == 0; }));
}

TEST_F(DeviceLimits, TheDevicesLimitWaitsForPendingReleases) {
  leave_work_behind(gpu());
  expect_waits_for_the_device([&] { take(gpu(), kLimit); });
}

TEST_F(DeviceLimits, AScopesLimitWaitsForPendingReleases) {
  const Pin<Scope> limited = gpu().new_child({.name = "limited", .limit = 20 * kMebibyte});
  leave_work_behind(*limited);
  expect_waits_for_the_device([&] { take(*limited, 16 * kMebibyte); });
}

TEST_F(DeviceLimits, TheLimitIsHardAndNamesTheHolders) {
  const Tensor held = take(gpu(), 40 * kMebibyte);
  const size_t live = account()->live_bytes();
  EXPECT_THAT(
      [&] { take(gpu(), 30 * kMebibyte); },
      fails_with(ErrorCode::kMemoryLimit,
                 "scope \"gpu\" needs 30.0 MiB more, but cuda:1 has 24.0 MiB left of its 64.0 MiB\n"));
  EXPECT_EQ(account()->live_bytes(), live);
  take(gpu(), 24 * kMebibyte);
  EXPECT_LE(device.live_bytes(), kLimit);
}

TEST_F(DeviceLimits, CachedBlocksIdleWorkspacesAndLanesMakeRoom) {
  const Pin<Model> model = load(gpu(), "add.onnx");
  const Handle x = make_ramp(root(), {kMebibyte});
  take_floats(run(*model, root(), {{"a", x}, {"b", x}}));
  take(gpu(), 20 * kMebibyte);
  take(gpu(), kLimit);
  EXPECT_EQ(device.live(Kind::kStream), 0);
}

TEST_F(DeviceLimits, ADeviceThatOthersHaveFilledIsTriedAgain) {
  take(gpu(), kMebibyte);
  device.inject(Call::kAllocate);
  const Tensor second_try = take(gpu(), 4 * kMebibyte);
  EXPECT_FALSE(device.forget_faults());
  EXPECT_EQ(device.live_bytes(), 4 * kMebibyte);
}

TEST_F(DeviceLimits, DeviceBytesCountInScopesButNotInTheHostsDefaultLimit) {
  const size_t in_process = process_account()->live_bytes();
  const Tensor held = take(gpu(), 32 * kMebibyte);
  EXPECT_GE(account()->live_bytes(), 32 * kMebibyte);
  EXPECT_EQ(process_account()->live_bytes(), in_process);
}

TEST_F(DeviceLimits, APoolOnTheDeviceServesItsScopes) {
  const Handle pool =
      AllocatorResource::make(gpu(), Allocator::reserve(gpu().account(), "pool", 4 * kMebibyte))->handle();
  const Pin<Scope> scope = root().new_child({.name = "pooled", .allocator = pool});
  const Pin<Model> model = load(*scope, "gather.onnx");
  const Results rows = run(*model, *scope, {{"indices", make_tensor<int64_t>(*scope, {1}, {7})->handle()}});
  EXPECT_THAT(floats_of(*rows[0]), testing::Each(7));
  EXPECT_EQ(device.live_bytes(), 4 * kMebibyte);
  EXPECT_THAT([&] { take(*scope, 4 * kMebibyte); }, fails_with(ErrorCode::kOutOfMemory, "pool"));
  close(scope->handle());
}

}  // namespace
}  // namespace tenon::core
