#pragma once

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>

#include "tenon/memory_source.h"

namespace tenon::test {

/// A memory source that counts, fills new blocks with rubbish, and lets a test step into any allocation.
class TestSource final : public MemorySource {
 public:
  void* allocate(std::size_t size) noexcept override {
    const int number = requests++;
    if (allow && !allow(number)) return nullptr;
    bytes += size;
    return std::memset(std::aligned_alloc(kBlockAlignment, size), 0xA5, size);
  }

  void deallocate(void* block, std::size_t size) noexcept override {
    bytes -= size;
    std::free(block);
  }

  /// Makes the request after the next `count` fail, and only that one.
  void fail_after(int count) {
    allow = [failing = requests + count](int number) { return number != failing; };
  }

  /// Called with each request's number, on the thread that asks. False refuses it.
  std::function<bool(int)> allow;
  std::atomic<int> requests{0};
  std::atomic<std::size_t> bytes{0};
};

}  // namespace tenon::test
