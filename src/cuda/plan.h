#pragma once

#include <memory>

#include "cuda/status.h"

namespace tenon::cuda {

/// A library's descriptors and algorithm for one problem.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual void launch(const driver::Stream& stream, const driver::Solve& solve) const = 0;

  std::size_t scratch_bytes = 0;
};

// Null if the library has no algorithm for the problem.
std::unique_ptr<Plan> make_plan(const driver::Stream& stream, const driver::ProductProblem& problem);
std::unique_ptr<Plan> make_plan(const driver::Stream& stream, const driver::ConvolutionProblem& problem);
std::unique_ptr<Plan> make_plan(const driver::Stream& stream, const driver::PoolProblem& problem);

}  // namespace tenon::cuda
