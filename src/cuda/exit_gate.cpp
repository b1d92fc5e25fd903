#include "cuda/exit_gate.h"

#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace tenon::cuda {
namespace {

std::atomic<int> calls_in_progress{0};
std::atomic<bool> is_exiting{false};

void close_gate() {
  if (is_exiting.exchange(true)) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (calls_in_progress.load() > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

ExitGate::ExitGate() {
  ++calls_in_progress;
  is_open_ = !is_exiting.load();
}

ExitGate::~ExitGate() { --calls_in_progress; }

void ExitGate::move_to_front() {
  // Each registration takes memory, so after the first calls they grow ever rarer.
  constexpr std::uint64_t kEarlyCalls = 1024;
  static std::atomic<std::uint64_t> calls{0};
  if (const std::uint64_t call = ++calls; call <= kEarlyCalls || std::has_single_bit(call))
    std::atexit(close_gate);
}

}  // namespace tenon::cuda
