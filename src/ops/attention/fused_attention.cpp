#include <array>

#include "graph/registry.h"
#include "kernels/attention.h"
#include "ops/layout/transpose.h"

namespace tenon::core {
namespace {

/// softmax(scale * Q K^T + mask) V in float32, over operands of rank 3 or 4 whose leading axes broadcast.
/// Each operand is read, and the output written, through an order of axes, which stands in for a Transpose.
/// Seen through their orders, Q is [..., queries, size], K is [..., keys, size] and V is [..., keys, value
/// size].
class FusedAttention final : public Operator {
 public:
  explicit FusedAttention(NodeSpec& spec)
      : scale_(spec.number("scale", 1)),
        orders_{Shape(spec.required<Ints>("query_order")), Shape(spec.required<Ints>("key_order")),
                Shape(spec.required<Ints>("value_order"))},
        output_order_(spec.required<Ints>("output_order")),
        rank_(output_order_.size()) {
    require(rank_ == 3 || rank_ == 4, "operands must have rank 3 or 4, got {}", rank_);
    for (const Shape& order : orders_) require_permutation(order, rank_);
    require_permutation(output_order_, rank_);
  }

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.common_type({}, {kFloat32}));
    const Dims logical = logical_output(context);
    Dims shape;
    for (const int64_t axis : output_order_) shape.push_back(logical[axis]);
    context.set_shape(0, shape);
  }

  void run(RunContext& context) const override {
    const Shape shape = to_shape(logical_output(context.shapes()));
    const Shape values = to_shape(logical_shape(context.shapes(), kValue));
    Tensor& y = context.output(0);
    if (values[rank_ - 2] == 0) {
      y.clear();
      return;
    }
    std::array<Shape, kMask + 1> strides;
    for (const int input : {kQuery, kKey, kValue}) {
      const Shape stored = broadcast_strides(context.input(input).shape(), rank_);
      for (const int64_t axis : orders_.at(input)) strides.at(input).push_back(stored[axis]);
    }
    if (context.has_input(kMask)) strides[kMask] = broadcast_strides(context.input(kMask).shape(), rank_);
    Shape output_strides = shape;
    const Shape stored = dense_strides(y.shape());
    for (int axis = 0; axis < rank_; ++axis) output_strides[output_order_[axis]] = stored[axis];

    const kernels::AttentionSizes sizes{.heads = product(shape, 0, rank_ - 2),
                                        .queries = shape[rank_ - 2],
                                        .keys = values[rank_ - 2],
                                        .key_size = context.input(kQuery).shape()[orders_[kQuery].back()],
                                        .value_size = shape.back(),
                                        .scale = scale_};
    kernels::attention(context.parallel(), context.scratch(), sizes, [&](int64_t head) {
      const auto offset = [&](const Shape& of) {
        return rank_ == 3 ? head * of[0] : head / shape[1] * of[0] + head % shape[1] * of[1];
      };
      const auto view = [&](int input) -> kernels::MatrixView {
        if (!context.has_input(input)) return {};
        const Shape& of = strides.at(input);
        return {context.input(input).data<float>() + offset(of), of[rank_ - 2], of.back()};
      };
      return kernels::AttentionHead{view(kQuery),
                                    view(kKey),
                                    view(kValue),
                                    view(kMask),
                                    y.data<float>() + offset(output_strides),
                                    output_strides[rank_ - 2],
                                    output_strides.back()};
    });
  }

 private:
  enum Input : uint8_t { kQuery, kKey, kValue, kMask };

  Dims logical_shape(const ShapeContext& context, int input) const {
    const Dims stored = context.shape(input, rank_);
    Dims shape;
    for (const int64_t axis : orders_.at(input)) shape.push_back(stored[axis]);
    return shape;
  }

  /// Follows the shapes through the unfused graph, in which a mask may also broadcast the scores.
  Dims logical_output(const ShapeContext& context) const {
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

  float scale_;
  std::array<Shape, 3> orders_;
  Shape output_order_;
  int rank_;
};

}  // namespace

void add_fused_attention(Registry& registry) {
  registry.add<FusedAttention>("FusedAttention", {.domain = kTenonDomain, .inputs = {3, 4}});
}

}  // namespace tenon::core
