#pragma once

#include "graph/operator.h"

namespace tenon::core {

class Softmax final : public Operator {
 public:
  explicit Softmax(NodeSpec& spec);

  /// Whether it runs along the last axis alone.
  bool is_along_rows(int rank) const { return axis_ == -1 || axis_ == rank - 1; }

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;

 private:
  bool joins_later_axes_;  // as it did before opset 13
  int64_t axis_;
};

}  // namespace tenon::core
