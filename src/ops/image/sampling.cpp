#include "ops/image/sampling.h"

#include <algorithm>
#include <cmath>

namespace tenon::core {
namespace {

double brought_inside(double position, Outside outside, int64_t length) {
  const auto last = static_cast<double>(length - 1);
  if (outside == Outside::kZeros) return position;
  if (outside != Outside::kBorder && length > 1) {
    const double margin = outside == Outside::kMirroredAtEdges ? 0.5 : 0;
    position = std::abs(std::remainder(position + margin, 2 * (last + 2 * margin))) - margin;
  }
  return std::clamp(position, 0.0, last);
}

}  // namespace

double cubic_weight(double distance, double coefficient) {
  const double x = std::abs(distance);
  if (x <= 1) return ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * coefficient : 0;
}

SampleTaps SampleTaps::at(double position, Interpolation interpolation, Outside outside, Axis axis) {
  SampleTaps taps;
  if (axis.length == 0) return taps;
  const auto add = [&](double pixel, double weight) {
    pixel = brought_inside(pixel, outside, axis.length);
    if (!(pixel >= 0 && pixel < static_cast<double>(axis.length))) return;
    taps.offsets.at(taps.count) = static_cast<int64_t>(pixel) * axis.stride;
    taps.weights.at(taps.count++) = weight;
  };
  // As in PyTorch, a cubic moves each of its pixels inside, and the others move the point.
  if (interpolation != Interpolation::kCubic) position = brought_inside(position, outside, axis.length);
  const double below = std::floor(position);
  if (interpolation == Interpolation::kNearest) {
    add(std::rint(position), 1);
  } else if (interpolation == Interpolation::kLinear) {
    add(below, 1 - (position - below));
    add(below + 1, position - below);
  } else {
    for (const double step : {-1, 0, 1, 2}) add(below + step, cubic_weight(position - below - step, -0.75));
  }
  return taps;
}

}  // namespace tenon::core
