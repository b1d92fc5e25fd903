// Prints the GFLOP/s of one x86-64 core that does nothing but fused multiply-adds, at the width it is built
// for.

#include <immintrin.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#ifdef __AVX512F__
using Vector = __m512;
#else
using Vector = __m256;
#endif

int main() {
  // Enough independent sums to hide the instruction's latency.
  constexpr int kSums = 12;
  constexpr long kSteps = 10'000'000;
  constexpr double kOperations = 2.0 * kSteps * kSums * sizeof(Vector) / sizeof(float);
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    Vector sums[kSums] = {};
    const Vector factor = sums[0] + 0.001F;
    const auto start = std::chrono::steady_clock::now();
    for (long step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(factor));
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, kOperations / time.count());
  }
  std::printf("%.1f\n", best);
}
