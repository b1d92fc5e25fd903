#pragma once

#include <cstdint>

namespace tenon::kernels {

/// Not finite if an element isn't, or if its square is too large for a float.
float sum_of_squares(const float* x, std::int64_t count);

/// g = gradient * gradient_scale + weight * weight_decay; velocity = velocity * momentum + g;
/// weight -= rate * velocity.
struct SgdStep {
  float gradient_scale = 1;
  float rate = 0;
  float momentum = 0;
  float weight_decay = 0;
};

/// Without a velocity, g takes its place.
void descend(const SgdStep& step, const float* gradient, float* weight, float* velocity, std::int64_t count);

/// weight = (weight * keep_before - rate * mean / (sqrt(square) * root_scale + epsilon)) * keep_after, once
/// the two moments have moved by their shares towards the scaled gradient and its square.
struct AdamStep {
  float gradient_scale = 1;
  float mean_share = 0;
  float square_share = 0;
  float rate = 0;
  float root_scale = 1;
  float epsilon = 0;
  float keep_before = 1;
  float keep_after = 1;
};

void descend(const AdamStep& step, const float* gradient, float* weight, float* mean, float* square,
             std::int64_t count);

}  // namespace tenon::kernels
