#include "memory/default_limit.h"

#include <cstdlib>
#include <iostream>

#include "base/container.h"
#include "memory/fixtures.h"

namespace tenon::core {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

TEST(DefaultLimit, LeavesTheHeapAndAHeadroomButKeepsAQuarter) {
  struct Case {
    size_t container, heap, expected;
  };
  for (const Case mebibytes : {Case{10'000, 0, 9000}, Case{10'000, 2500, 6500}, Case{1024, 256, 512},
                               Case{1024, 768, 256}, Case{1024, 4096, 256}, Case{128, 0, 32}}) {
    EXPECT_EQ(default_memory_limit(mebibytes.container * kMebibyte, mebibytes.heap * kMebibyte),
              mebibytes.expected * kMebibyte);
  }
  EXPECT_EQ(default_memory_limit(1024 * kMebibyte, kNoLimit), 256 * kMebibyte);
}

// The limit is read once in a process, so each case gets a process of its own.
class ProcessAccountDeathTest : public testing::Test {
 protected:
  [[noreturn]] static void print_limit(const char* setting, size_t heap_bytes = 0) {
    setenv("TENON_MEMORY_LIMIT", setting, 1);
    set_host_heap_bytes(heap_bytes);
    try {
      std::cerr << text("<{}>", process_account()->limit());
    } catch (const Error& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  }
};

TEST_F(ProcessAccountDeathTest, TakesItsLimitFromTheEnvironmentVariable) {
  EXPECT_EXIT(print_limit("3M"), testing::ExitedWithCode(0), "<3145728>");
}

TEST_F(ProcessAccountDeathTest, NamesTheVariableIfItIsNotASize) {
  EXPECT_EXIT(print_limit("lots"), testing::ExitedWithCode(0), "TENON_MEMORY_LIMIT: \"lots\" is not a size");
}

TEST_F(ProcessAccountDeathTest, OtherwiseFollowsTheContainerAndTheHostsHeap) {
  EXPECT_EXIT(print_limit("", kNoLimit), testing::ExitedWithCode(0), text("<{}>", available_memory() / 4));
}

}  // namespace
}  // namespace tenon::core
