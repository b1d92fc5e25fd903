#pragma once

#include <cmath>

#include "device/test_device.h"
#include "memory/device/accelerator.h"
#include "runtime/eager.h"
#include "runtime/fixtures.h"
#include "tensor/transfer.h"

namespace tenon::core {

inline std::vector<float> floats_of(const ValueResource& resource) {
  std::vector<float> elements(resource.value().tensor().size());
  read_bytes(resource.value().tensor(), reinterpret_cast<std::byte*>(elements.data()));
  return elements;
}

/// An accelerator of its own over the test device's second ordinal. The test fails if it misuses the device
/// or leaves anything on it.
class TestDeviceTest : public RuntimeTest {
 protected:
  using Call = test::TestDevice::Call;
  using Kind = test::TestDevice::Kind;

  static constexpr size_t kLimit = size_t{64} << 20;

  ~TestDeviceTest() override {
    device.pause(false);
    device.forget_faults();
    close(gpu_->handle());
    gpu_ = {};
    accelerator->drain();
    for (const Kind kind :
         {Kind::kMemory, Kind::kPinned, Kind::kStream, Kind::kLibrary, Kind::kPlan, Kind::kRecording})
      EXPECT_EQ(device.live(kind), 0) << static_cast<int>(kind);
    EXPECT_EQ(test::TestDevice::current(), -1);
  }

  Scope& gpu() const { return *gpu_; }

  std::vector<std::string> log() const {
    const std::scoped_lock lock(log_->mutex);
    return log_->lines;
  }

  std::shared_ptr<Accelerator> open(int ordinal) {
    const EnvironmentOptions options{.log_sink = [log = log_](LogLevel, std::string_view line) {
      const std::scoped_lock lock(log->mutex);
      log->lines.emplace_back(line);
    }};
    return std::make_shared<Accelerator>(
        DeviceAccess{
            {std::shared_ptr<void>(), &device}, Device::cuda(ordinal), std::make_shared<Log>(options)},
        kLimit);
  }

  test::TestDevice& device = test::TestDevice::get();

 private:
  struct Lines {
    std::mutex mutex;
    std::vector<std::string> lines;
  };
  const std::shared_ptr<Lines> log_ = std::make_shared<Lines>();

 protected:
  const std::shared_ptr<Accelerator> accelerator = open(1);

 private:
  Pin<Scope> gpu_ = root().new_child_for({.name = "gpu", .allocator = Allocator::over(accelerator)});
};

/// On cuda:0 of whichever library is loaded: the test device's in `make test`, and CUDA's in `make
/// gpu-check`.
class AnyDeviceTest : public RuntimeTest {
 protected:
  ~AnyDeviceTest() override {
    close(gpu_->handle());
    gpu_ = {};
    Accelerator::await_all_left_behind();
  }

  Scope& gpu() const { return *gpu_; }

 private:
  Pin<Scope> gpu_ = root().new_child({.name = "gpu", .device = Device::cuda(0)});
};

}  // namespace tenon::core
