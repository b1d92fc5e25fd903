#pragma once

#include <chrono>
#include <functional>
#include <latch>
#include <thread>
#include <vector>

namespace tenon::test {

/// Runs `body(0)` to `body(count - 1)` on threads that start together, and waits for them.
inline void race(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      body(index);
    });
  }
}

/// Waits for another thread to make `condition` true. The deadline only keeps a failure from hanging.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace tenon::test
