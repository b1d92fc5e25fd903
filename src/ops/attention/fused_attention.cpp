#include "ops/attention/fused_attention.h"

#include "graph/registry.h"
#include "ops/layout/transpose.h"

namespace tenon::core {

FusedAttention::FusedAttention(NodeSpec& spec)
    : scale_(spec.number("scale", 1)),
      zeroes_nan_rows_(spec.flag("zeroes_nan_rows", false)),
      orders_{Shape(spec.required<Ints>("query_order")), Shape(spec.required<Ints>("key_order")),
              Shape(spec.required<Ints>("value_order"))},
      output_order_(spec.required<Ints>("output_order")),
      rank_(output_order_.size()) {
  require(rank_ == 3 || rank_ == 4, "operands must have rank 3 or 4, got {}", rank_);
  for (const Shape& order : orders_) require_permutation(order, rank_);
  require_permutation(output_order_, rank_);
}

Dims FusedAttention::logical_shape(const ShapeContext& context, int input) const {
  const Dims stored = context.shape(input, rank_);
  Dims shape;
  for (const int64_t axis : orders_.at(input)) shape.push_back(stored[axis]);
  return shape;
}

/// Follows the shapes through the unfused graph, in which a mask may also broadcast the scores.
Dims FusedAttention::logical_output(const ShapeContext& context) const {
  const int rows = rank_ - 2;
  const Dims query = logical_shape(context, kQuery);
  const Dims key = logical_shape(context, kKey);
  const Dims value = logical_shape(context, kValue);
  unify(query.back(), key.back(), "the sizes of a query and a key");
  Dims scores = broadcast(query.slice(0, rows), key.slice(0, rows));
  scores.append(Dims{query[rows], key[rows]});
  if (context.has_input(kMask)) scores = broadcast(scores, context.shape(kMask));
  require(scores.size() == rank_, "the mask has more axes than the scores");
  unify(scores.back(), value[rows], "the numbers of keys and values");
  Dims shape = broadcast(scores.slice(0, rows), value.slice(0, rows));
  shape.append(Dims{scores[rows], value.back()});
  return shape;
}

void FusedAttention::infer(ShapeContext& context) const {
  context.set_type(0, context.common_type({}, {kFloat32}));
  const Dims logical = logical_output(context);
  Dims shape;
  for (const int64_t axis : output_order_) shape.push_back(logical[axis]);
  context.set_shape(0, shape);
}

FusedAttention::Layout FusedAttention::layout(const RunContext& context) const {
  const Shape shape = to_shape(logical_output(context.shapes()));
  Layout layout{.sizes = {.heads = product(shape, 0, rank_ - 2),
                          .queries = shape[rank_ - 2],
                          .keys = context.input(kValue).shape()[orders_[kValue][rank_ - 2]],
                          .key_size = context.input(kQuery).shape()[orders_[kQuery].back()],
                          .value_size = shape.back(),
                          .scale = scale_,
                          .zeroes_nan_rows = zeroes_nan_rows_},
                .heads_per_item = shape[rank_ - 3]};
  const auto stride = [&](int operand, int64_t axis) -> int64_t& {
    return layout.strides.at(operand).at(4 - rank_ + axis);
  };
  for (const int input : {kQuery, kKey, kValue, kMask}) {
    if (!context.has_input(input)) continue;
    const Shape stored = broadcast_strides(context.input(input).shape(), rank_);
    for (int axis = 0; axis < rank_; ++axis)
      stride(input, axis) = stored[input == kMask ? axis : orders_.at(input)[axis]];
  }
  const Shape stored = dense_strides(context.output_shape(0));
  for (int axis = 0; axis < rank_; ++axis) stride(kOutput, output_order_[axis]) = stored[axis];
  return layout;
}

void FusedAttention::run(RunContext& context) const {
  const Layout all = layout(context);
  Tensor& y = context.output(0);
  if (all.sizes.keys == 0) {
    y.clear();
    return;
  }
  kernels::attention(context.parallel(), context.scratch(), all.sizes, [&](int64_t head) {
    const auto offset = [&](const std::array<int64_t, 4>& strides) {
      return head / all.heads_per_item * strides[0] + head % all.heads_per_item * strides[1];
    };
    const auto view = [&](int input) -> kernels::MatrixView {
      if (!context.has_input(input)) return {};
      const auto& strides = all.strides.at(input);
      return {context.input(input).data<float>() + offset(strides), strides[2], strides[3]};
    };
    const auto& output = all.strides[kOutput];
    return kernels::AttentionHead{
        view(kQuery), view(kKey), view(kValue), view(kMask), y.data<float>() + offset(output),
        output[2],    output[3]};
  });
}

void add_fused_attention(Registry& registry) {
  registry.add<FusedAttention>("FusedAttention", {.domain = kTenonDomain, .inputs = {3, 4}});
}

}  // namespace tenon::core
