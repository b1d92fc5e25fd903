#pragma once

#include <array>
#include <span>

#include "base/axis_vector.h"

namespace tenon::core {

enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };

/// What lies beyond an axis: zeros, its end pixels, or its mirror image about the ends of those or their
/// centres.
enum class Outside : uint8_t { kZeros, kBorder, kMirroredAtEdges, kMirroredAtCentres };

/// Keys's cubic kernel.
double cubic_weight(double distance, double coefficient);

/// The pixels along one axis that a point is interpolated from. Those that count as zero are left out.
struct SampleTaps {
  struct Axis {
    int64_t length;
    int64_t stride;
  };

  /// Pixels' centres are at whole positions. A position that is not finite has no taps, unless a border
  /// catches it.
  static SampleTaps at(double position, Interpolation interpolation, Outside outside, Axis axis);

  int count = 0;
  std::array<int64_t, 4> offsets{};
  std::array<double, 4> weights{};
};

/// The value at a point that has taps on each axis of the plane.
template <typename T>
double interpolate(const T* plane, std::span<const SampleTaps> point) {
  const SampleTaps& taps = point.front();
  double sum = 0;
  for (int i = 0; i < taps.count; ++i)
    sum += taps.weights[i] * (point.size() == 1 ? plane[taps.offsets[i]]
                                                : interpolate(plane + taps.offsets[i], point.subspan(1)));
  return sum;
}

}  // namespace tenon::core
