// Lets the tests of the fronts load the test device in place of the CUDA back end.

#include <cstring>

#include "device/test_device.h"

extern "C" [[gnu::visibility("default")]] tenon::driver::Driver* tenon_driver(const char* build) noexcept {
  return std::strcmp(build, TENON_DRIVER_BUILD) == 0 ? &tenon::test::TestDevice::get() : nullptr;
}
