#pragma once

#include "graph/node_spec.h"
#include "graph/run_context.h"
#include "ops/image/sampling.h"

namespace tenon::core {

/// How one axis is resized.
struct ResizedAxis {
  bool is_unchanged() const { return input == output && scale == 1 && crop_begin == 0 && crop_end == 1; }

  int64_t input = 0;
  int64_t output = 0;
  float scale = 1;
  float crop_begin = 0;
  float crop_end = 1;
};

/// Resizes a tensor one axis at a time, as Resize's attributes say.
class Resampler {
 public:
  explicit Resampler(NodeSpec& spec);

  bool crops() const { return mapping_ == Mapping::kCrop; }
  bool interpolates() const { return interpolation_ != Interpolation::kNearest; }

  /// The result has the type of `x` and is not empty.
  Tensor resize(RunContext& context, const Tensor& x, std::span<const ResizedAxis> axes) const;

  /// Hands each element of a float32 result back to those it was made from, by the same weights.
  Tensor resize_backwards(RunContext& context, Tensor result, std::span<const ResizedAxis> axes) const;

 private:
  enum class Mapping : uint8_t {
    kHalfPixel,
    kSymmetricHalfPixel,
    kTorchHalfPixel,
    kTensorFlowHalfPixel,
    kCorners,
    kAsymmetric,
    kCrop
  };
  enum class Rounding : uint8_t { kHalfDown, kHalfUp, kDown, kUp, kTowardsTheLarger };
  struct Filter;

  /// Where an output lies among the inputs. It is computed in float32, like the scales that it comes from.
  float position(const ResizedAxis& axis, int64_t index) const;
  std::span<int64_t> nearest_indices(RunContext& context, const ResizedAxis& axis) const;
  Filter filter(RunContext& context, const ResizedAxis& axis) const;
  void extrapolate(RunContext& context, std::span<const ResizedAxis> axes, Tensor& y) const;

  Interpolation interpolation_;
  Mapping mapping_ = Mapping::kAsymmetric;
  Rounding rounding_ = Rounding::kTowardsTheLarger;
  float cubic_coefficient_;
  float extrapolation_value_;
  bool excludes_outside_;
  bool antialiases_;
};

}  // namespace tenon::core
