#include <algorithm>
#include <numbers>

#include "graph/registry.h"
#include "tensor/convert.h"
#include "training/network.h"

namespace tenon::core {
namespace {

using Call = Network::Call;

template <typename T>
T attribute_or(const Call& call, const char* name, T fallback) {
  return NodeSpec(0, 0, 0, call.attributes).get<T>(name, std::move(fallback));
}

int rank_of(Network& network, const std::string& value) {
  const Port& port = network.describe(value);
  require(port.shape.has_value(), "the rank of {} must be known; reshape it first", quote(value));
  return static_cast<int>(port.shape->size());
}

Ints axes_from(int first, int rank) {
  const Shape axes = all_axes(rank);
  return {axes.begin() + first, axes.end()};
}

std::string masked_mean(Network& n, const std::string& x, const std::string& mask) {
  const ElementType type = n.describe(x).type;
  const std::string zero = n.scalar(type, 0);
  std::string weights = n.op("Cast", {mask}, {{"to", static_cast<int64_t>(type)}});
  if (rank_of(n, x) > 2) weights = n.op("Unsqueeze", {weights, n.ints(axes_from(2, rank_of(n, x)))});
  const auto total = [&](const std::string& terms) {
    return n.op("ReduceSum", {terms, n.ints({1})}, {{"keepdims", int64_t{0}}});
  };
  const auto is_nonzero = [&](const std::string& value) {
    return n.op("Greater", {n.op("Abs", {value}), zero});
  };
  const std::string sums = total(n.op("Mul", {n.op("Where", {is_nonzero(weights), x, zero}), weights}));
  const std::string count = total(weights);
  return n.op("Div", {sums, n.op("Where", {is_nonzero(count), count, n.scalar(type, 1)})});
}

std::string gelu(Network& n, const std::string& x) {
  const auto number = [&, type = n.describe(x).type](double value) { return n.scalar(type, value); };
  const std::string gate =
      n.op("Add", {n.op("Erf", {n.op("Div", {x, number(std::numbers::sqrt2)})}), number(1)});
  return n.op("Mul", {n.op("Mul", {x, gate}), number(0.5)});
}

std::string layer_normalization(Network& n, const Call& call) {
  const std::string& x = call.inputs[0];
  const int rank = rank_of(n, x);
  const std::string axes =
      n.ints(axes_from(resolve_axis(attribute_or<int64_t>(call, "axis", -1), rank), rank));
  const std::string centred = n.op("Sub", {x, n.op("ReduceMean", {x, axes})});
  const std::string variance = n.op("ReduceMean", {n.op("Mul", {centred, centred}), axes});
  const std::string epsilon = n.scalar(n.describe(x).type, attribute_or(call, "epsilon", 1e-5F));
  std::string y = n.op("Div", {centred, n.op("Sqrt", {n.op("Add", {variance, epsilon})})});
  for (size_t input = 1; input < call.inputs.size(); ++input) {
    if (!call.inputs[input].empty()) y = n.op(input == 1 ? "Mul" : "Add", {y, call.inputs[input]});
  }
  return y;
}

/// Before opset 13 it ran over all the axes from its own on, so that one must be the last.
std::string softmax(Network& n, const Call& call) {
  const int64_t given = attribute_or<int64_t>(call, "axis", -1);
  if (given == -1) return "";
  Ints order = axes_from(0, rank_of(n, call.inputs[0]));
  std::swap(order[resolve_axis(given, static_cast<int>(order.size()))], order.back());
  const auto swapped = [&](const std::string& value) {
    return std::ranges::is_sorted(order) ? value : n.op("Transpose", {value}, {{"perm", order}});
  };
  return swapped(n.op(call.op_type, {swapped(call.inputs[0])}));
}

bool is_softmax(const Call& call) {
  return call.op_type == "Softmax" || call.op_type == "LogSoftmax" || call.op_type == "Hardmax";
}

/// What became an input in some opset, and was an attribute before.
struct Move {
  std::string_view op_type;  ///< Or its start.
  int since;
  std::array<const char*, 3> attributes;
  bool are_numbers = false;
};

constexpr std::array<Move, 9> kMoves = {{{"ReduceSumSquare", 18, {"axes"}},
                                         {"ReduceSum", 13, {"axes"}},
                                         {"Reduce", 18, {"axes"}},
                                         {"Squeeze", 13, {"axes"}},
                                         {"Unsqueeze", 13, {"axes"}},
                                         {"Split", 13, {"split"}},
                                         {"Slice", 10, {"starts", "ends", "axes"}},
                                         {"Clip", 11, {"min", "max"}, true},
                                         {"Dropout", 12, {"ratio"}, true}}};

bool move_inputs(const Network& network, const Move& move, Call& call) {
  for (size_t input = 1; input < call.inputs.size(); ++input) {
    if (call.inputs[input].empty()) continue;
    const Tensor* const value = network.constant(call.inputs[input]);
    if (value == nullptr) return false;
    Ints integers(value->size());
    convert(value->type(), value->bytes(), kInt64, integers.data(), value->size());
    const char* const name = input <= move.attributes.size() ? move.attributes.at(input - 1) : nullptr;
    if (name == nullptr) {
      // Steps of 1 are a Slice's default.
      if (call.op_type != "Slice" || std::ranges::count(integers, 1) != value->size()) return false;
    } else if (move.are_numbers) {
      convert(value->type(), value->bytes(), kFloat32, &call.attributes[name].emplace<float>(), 1);
    } else if (!integers.empty()) {
      call.attributes[name] = integers;
    }
  }
  call.inputs.resize(1);
  return true;
}

/// Tenon takes these in any opset, but the standard and other engines don't.
bool has_newer_attribute(const Call& call, int opset) {
  constexpr std::array<std::pair<std::string_view, int>, 9> kSince = {{{"allowzero", 14},
                                                                       {"select_last_index", 12},
                                                                       {"start", 15},
                                                                       {"end", 15},
                                                                       {"saturate", 19},
                                                                       {"num_outputs", 18},
                                                                       {"batch_dims", 12},
                                                                       {"antialias", 18},
                                                                       {"largest", 11}}};
  const int empty_axes_since = call.op_type == "ReduceSum" ? 13 : 18;
  return (opset < empty_axes_since && call.attributes.contains("noop_with_empty_axes")) ||
         std::ranges::any_of(kSince, [&](const auto& entry) {
           return opset < entry.second && call.attributes.contains(entry.first);
         });
}

}  // namespace

std::string spell_out(Network& network, const Call& call) {
  if (call.domain == kTenonDomain && call.op_type == "MaskedMean")
    return masked_mean(network, call.inputs[0], call.inputs[1]);
  if (!call.domain.empty() || call.output_count != 1) return "";
  const int opset = network.opset();
  if (call.op_type == "Gelu" && opset < 20 &&
      attribute_or<std::string>(call, "approximate", "none") == "none")
    return gelu(network, call.inputs[0]);
  if (call.op_type == "LayerNormalization" && opset < 17) return layer_normalization(network, call);
  return is_softmax(call) && opset < 13 ? softmax(network, call) : "";
}

std::optional<Call> in_own_opset(const Network& network, Call call) {
  if (call.domain == kTenonDomain) return std::nullopt;
  if (!call.domain.empty()) return call;
  const int opset = network.opset();
  if (is_softmax(call)) call.attributes.try_emplace("axis", int64_t{-1});
  const Tensor* const shape = call.op_type == "Reshape" ? network.constant(call.inputs[1]) : nullptr;
  if (shape != nullptr && shape->type() == kInt64 && std::ranges::count(shape->elements<int64_t>(), 0) == 0)
    call.attributes.erase("allowzero");
  if (has_newer_attribute(call, opset)) return std::nullopt;
  const auto* const move = std::ranges::find_if(kMoves, [&](const Move& each) {
    return each.op_type == "Reduce" ? call.op_type.starts_with(each.op_type) : call.op_type == each.op_type;
  });
  if (move != kMoves.end() && opset < move->since && !move_inputs(network, *move, call)) return std::nullopt;
  return call;
}

}  // namespace tenon::core
