#pragma once

#include "graph/operator.h"

namespace tenon::core {

/// The standard's operator, except that the scale may be absent, as it is while a fusion builds one up.
class LayerNormalization final : public Operator {
 public:
  enum Input : uint8_t { kX, kScale, kBias };

  explicit LayerNormalization(NodeSpec& spec);

  /// The first of the axes that are normalized together.
  int first_axis(int rank) const { return resolve_axis(axis_, rank); }

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;

 private:
  int64_t axis_;
  float epsilon_;
  ElementType moment_type_;
};

}  // namespace tenon::core
