#pragma once

#include <optional>

#include "graph/operator.h"

namespace tenon::core {

class Transpose final : public Operator {
 public:
  explicit Transpose(NodeSpec& spec);

  /// For each axis of the output, the input's axis that it is. Throws if it doesn't suit the rank.
  Shape order(int rank) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;
  void gradient(Backward& b) const override;

 private:
  std::optional<Shape> order_;
};

/// Throws unless `order` has each of the axes from 0 to rank - 1 once.
void require_permutation(const Shape& order, int rank);

}  // namespace tenon::core
