#include "ops/signal/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace tenon::core {
namespace {

/// Without the library's care for infinities, which costs a call.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Complex turned_back(int64_t numerator, int64_t denominator) {
  return std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

}  // namespace

Fourier::Fourier(RunContext& context, int64_t length) : length_(length) {
  const auto size = static_cast<uint64_t>(checked_element_count({length}));
  padded_ = static_cast<int64_t>(std::has_single_bit(size) ? size : std::bit_ceil(2 * size));
  twiddles_ = context.scratch<Complex>(padded_ / 2);
  for (int64_t i = 0; i < padded_ / 2; ++i) twiddles_[i] = turned_back(i, padded_);
  if (padded_ == length_) return;

  chirp_ = context.scratch<Complex>(length_);
  chirp_spectrum_ = context.scratch<Complex>(padded_);
  std::ranges::fill(chirp_spectrum_, 0);
  // The square is kept modulo a whole turn, so that the angle stays exact.
  for (int64_t i = 0, square = 0; i < length_; square = (square + 2 * i++ + 1) % (2 * length_)) {
    chirp_[i] = turned_back(square, 2 * length_);
    chirp_spectrum_[i] = chirp_spectrum_[(padded_ - i) % padded_] =
        std::conj(chirp_[i]) / static_cast<double>(padded_);
  }
  transform_power_of_two(chirp_spectrum_);
}

void Fourier::transform_power_of_two(std::span<Complex> values) const {
  for (int64_t i = 1, reversed = 0; i < padded_; ++i) {
    int64_t bit = padded_ / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
  for (int64_t half = 1, stride = padded_ / 2; half < padded_; half *= 2, stride /= 2) {
    for (int64_t start = 0; start < padded_; start += 2 * half) {
      for (int64_t i = 0; i < half; ++i) {
        const Complex odd = times(values[start + half + i], twiddles_[i * stride]);
        values[start + half + i] = values[start + i] - odd;
        values[start + i] += odd;
      }
    }
  }
}

// Bluestein's algorithm: the transform as a convolution with a chirp.
void Fourier::transform_by_chirp(std::span<Complex> values) const {
  for (int64_t i = 0; i < length_; ++i) values[i] = times(values[i], chirp_[i]);
  transform_power_of_two(values);
  for (int64_t i = 0; i < padded_; ++i) values[i] = std::conj(times(values[i], chirp_spectrum_[i]));
  transform_power_of_two(values);
  for (int64_t i = 0; i < length_; ++i) values[i] = times(std::conj(values[i]), chirp_[i]);
}

void Fourier::transform_each(RunContext& context, int64_t count,
                             FunctionRef<void(int64_t, std::span<Complex>)> load,
                             FunctionRef<void(int64_t, std::span<const Complex>)> store) const {
  const std::span<Complex> memory = context.scratch<Complex>(context.parallel().lanes() * padded_);
  context.parallel().for_ranges(count, 10 * static_cast<double>(padded_),
                                [&](int64_t begin, int64_t end, int lane) {
                                  const std::span<Complex> values = memory.subspan(lane * padded_, padded_);
                                  for (int64_t index = begin; index < end; ++index) {
                                    std::ranges::fill(values, 0);
                                    load(index, values.first(length_));
                                    if (padded_ == length_) {
                                      transform_power_of_two(values);
                                    } else {
                                      transform_by_chirp(values);
                                    }
                                    store(index, values.first(length_));
                                  }
                                });
}

}  // namespace tenon::core
