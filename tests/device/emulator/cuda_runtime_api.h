#pragma once

// As much of CUDA as Tenon's kernels use, on the CPU: a thread for each of a block's, and one block at a
// time. NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

#include <array>
#include <barrier>
#include <cstring>
#include <deque>
#include <thread>
#include <vector>

#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static

using cudaStream_t = void*;

struct alignas(16) float4 {
  float x, y, z, w;
};

struct Coordinate {
  unsigned x;
};

inline thread_local Coordinate threadIdx, blockIdx, gridDim;

struct EmulatedWarp {
  static constexpr int kSize = 32;

  std::barrier<> arrival{kSize};
  /// Shuffles take turns, so a thread can start the next while others still read this one.
  std::array<std::array<std::array<char, 8>, kSize>, 2> values{};
};

struct EmulatedThread {
  std::barrier<>* block;
  EmulatedWarp* warp;
  unsigned shuffles;
};

inline thread_local EmulatedThread emulated;

inline void __syncthreads() { emulated.block->arrive_and_wait(); }

inline float __ldg(const float* address) { return *address; }

template <typename T>
T __shfl_xor_sync(unsigned /*everyone*/, T value, int distance) {
  auto& values = emulated.warp->values.at(emulated.shuffles++ % 2);
  const unsigned lane = threadIdx.x % EmulatedWarp::kSize;
  std::memcpy(values.at(lane).data(), &value, sizeof(T));
  emulated.warp->arrival.arrive_and_wait();
  std::memcpy(&value, values.at(lane ^ distance).data(), sizeof(T));
  return value;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tenon::cuda {

/// With at most two blocks, so that each kernel's loop over its work is used.
template <typename... Parameters, typename... Arguments>
void start(void (*kernel)(Parameters...), unsigned blocks, int threads, cudaStream_t /*stream*/,
           const Arguments&... arguments) {
  std::barrier<> block(threads);
  std::deque<EmulatedWarp> warps(threads / EmulatedWarp::kSize);
  std::vector<std::jthread> all;
  for (int thread = 0; thread < threads; ++thread) {
    all.emplace_back([&, thread] {
      emulated = {&block, &warps[thread / EmulatedWarp::kSize], 0};
      threadIdx.x = thread;
      gridDim.x = std::min(blocks, 2U);
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        kernel(arguments...);
        block.arrive_and_wait();
      }
    });
  }
}

}  // namespace tenon::cuda
