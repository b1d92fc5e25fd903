#include "ops/attention/fused_attention.h"

#include "graph/backward.h"
#include "kernels/attention_gradient.h"
#include "ops/layout/transpose.h"
#include "ops/reduction/gradient_steps.h"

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

kernels::MatrixView FusedAttention::Layout::view(const RunContext& context, int input, int64_t head) const {
  if (!context.has_input(input)) return {};
  const Strides& own = strides.at(input);
  return {context.input(input).data<float>() + offset(own, head), own[2], own[3]};
}

FusedAttention::Strides FusedAttention::strides_of(int input, const Shape& stored) const {
  const Shape steps = broadcast_strides(stored, rank_);
  Strides strides{};
  for (int axis = 0; axis < rank_; ++axis) strides.at(4 - rank_ + axis) = steps[order_of(input)[axis]];
  return strides;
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
  for (const int input : {kQuery, kKey, kValue, kMask}) {
    if (context.has_input(input)) layout.strides.at(input) = strides_of(input, context.input(input).shape());
  }
  int64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; stride *= shape[output_order_[axis--]])
    layout.strides[kOutput].at(4 - rank_ + output_order_[axis]) = stride;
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
    const auto view = [&](int input) { return all.view(context, input, head); };
    const Strides& output = all.strides[kOutput];
    return kernels::AttentionHead{
        view(kQuery), view(kKey), view(kValue), view(kMask), y.data<float>() + all.offset(output, head),
        output[2],    output[3]};
  });
}

void FusedAttention::gradient(Backward& b) const {
  b.set_by_kernel({kQuery, kKey, kValue, kMask}, {kQuery, kKey, kValue, kMask}, {b.incoming()});
}

void FusedAttention::run_gradient(RunContext& context) const {
  const Layout all = layout(context);
  const kernels::AttentionSizes& sizes = all.sizes;
  const std::array<Shape, kOutput> matrices = {
      Shape{sizes.queries, sizes.key_size}, Shape{sizes.keys, sizes.key_size},
      Shape{sizes.keys, sizes.value_size}, Shape{sizes.queries, sizes.keys}};
  // Each head writes a gradient of its own, and those of an operand that heads share are summed afterwards.
  std::array<Tensor, kOutput> apart;
  std::array<Strides, kOutput> strides{};
  for (const int input : {kQuery, kKey, kValue, kMask}) {
    if (!context.wants_output(input)) continue;
    Shape logical = to_shape(logical_output(context.shapes())).slice(0, rank_ - 2);
    logical.append(matrices.at(input));
    Shape stored = logical;
    for (int axis = 0; axis < rank_; ++axis) stored[order_of(input)[axis]] = logical[axis];
    apart.at(input) =
        stored == context.input(input).shape() ? context.output(input) : context.temporary(kFloat32, stored);
    if (sizes.keys == 0) apart.at(input).clear();
    strides.at(input) = strides_of(input, stored);
  }
  kernels::AttentionSizes work = sizes;
  if (sizes.keys == 0) work.heads = 0;
  kernels::attention_gradient(context.parallel(), context.scratch(), work, [&](int64_t head) {
    kernels::AttentionGradientHead operands{.output_gradient = all.view(context, kOutput, head)};
    for (const int input : {kQuery, kKey, kValue, kMask}) {
      operands.operands.at(input) = all.view(context, input, head);
      const Strides& own = strides.at(input);
      if (context.wants_output(input))
        operands.gradients.at(input) = {apart.at(input).data<float>() + all.offset(own, head), own[2],
                                        own[3]};
    }
    return operands;
  });
  for (const int input : {kQuery, kKey, kValue, kMask}) {
    if (context.wants_output(input) && apart.at(input).shape() != context.input(input).shape())
      sum_into(context, apart.at(input), context.output(input));
  }
}

void add_fused_attention(Registry& registry) {
  registry.add<FusedAttention>("FusedAttention", {.domain = kTenonDomain, .inputs = {3, 4}});
}

}  // namespace tenon::core
