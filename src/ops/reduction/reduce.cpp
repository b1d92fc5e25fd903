#include "ops/reduction/reduce.h"

#include <cmath>
#include <limits>

#include "graph/registry.h"
#include "ops/common/tensors.h"
#include "ops/common/wrapping.h"
#include "ops/reduction/reduce_loops.h"

namespace tenon::core {
namespace {

template <typename T>
struct Sum {
  using State = std::conditional_t<std::floating_point<T>, double, T>;
  static State start() { return 0; }
  static State step(State state, T x) { return merge(state, x); }
  static State merge(State a, State b) { return wrapping_add(a, b); }
  static T finish(State state, int64_t /*count*/) { return static_cast<T>(state); }
};

template <typename T>
struct Mean : Sum<T> {
  using State = typename Sum<T>::State;
  static T finish(State state, int64_t count) {
    return count == 0 && std::integral<T> ? 0 : static_cast<T>(state / static_cast<State>(count));
  }
};

/// NaN wins, as in NumPy.
template <typename T, bool kLargest>
struct Extreme {
  using State = T;
  using Limits = std::numeric_limits<T>;
  static State start() {
    if constexpr (Limits::has_infinity) return kLargest ? -Limits::infinity() : Limits::infinity();
    return kLargest ? Limits::lowest() : Limits::max();
  }
  static State step(State state, T x) { return merge(state, x); }
  static State merge(State a, State b) { return (kLargest ? b > a : b < a) || std::isnan(b) ? b : a; }
  static T finish(State state, int64_t /*count*/) { return state; }
};

/// The extreme of no elements is the far end of the type itself, which widening would lose.
void fill_with_far_end(Tensor& y, bool is_lowest) {
  const bool is_signed = kSignedTypes.contains(y.type());
  const uint64_t highest =
      y.type() == kBool ? 1 : ~uint64_t{0} >> (64 - element_bits(y.type()) + (is_signed ? 1 : 0));
  const uint64_t end = is_lowest ? (is_signed ? ~highest : 0) : highest;
  for (int64_t i = 0; i < y.size(); ++i)
    convert(kUint64, &end, y.type(), y.bytes() + i * y.element_size(), 1);
}

}  // namespace

Reduce::Reduce(NodeSpec& spec, Reduction reduction)
    : reduction_(reduction),
      axes_(spec, "axes", 1, reduction == Reduction::kSum ? 13 : 18),
      keeps_axes_(spec.flag("keepdims", true)),
      no_axes_means_none_(spec.flag("noop_with_empty_axes", false)) {}

AxisSet Reduce::axes(const ShapeContext& context) const {
  const int rank = context.shape(0).size();
  const Shape given = axes_.ints(context);
  return given.empty() && !no_axes_means_none_ ? AxisSet((1U << rank) - 1) : resolve_axes(given, rank);
}

void Reduce::infer(ShapeContext& context) const {
  const bool takes_bool = reduction_ == Reduction::kMax || reduction_ == Reduction::kMin;
  context.set_type(0, context.type(0, takes_bool ? kNumericTypes | TypeSet{kBool} : kNumericTypes));
  context.set_shape(0, reduced_shape(context.shape(0), axes(context), keeps_axes_));
}

void Reduce::run(RunContext& context) const {
  const Tensor& input = context.input(0);
  const bool is_extreme = reduction_ == Reduction::kMax || reduction_ == Reduction::kMin;
  if (is_extreme && input.size() == 0 && !kFloatTypes.contains(input.type())) {
    fill_with_far_end(context.output(0), reduction_ == Reduction::kMax);
    return;
  }
  const ReductionLayout x(context, input, axes(context.shapes()));
  compute_as(context, 0, x.tensor.type(), [&](Tensor& y) {
    visit_arithmetic(y.type(), [&]<typename T>() {
      switch (reduction_) {
        case Reduction::kSum: return reduce<Sum<T>>(context.parallel(), x, y.data<T>());
        case Reduction::kMean: return reduce<Mean<T>>(context.parallel(), x, y.data<T>());
        case Reduction::kMax: return reduce<Extreme<T, true>>(context.parallel(), x, y.data<T>());
        case Reduction::kMin: return reduce<Extreme<T, false>>(context.parallel(), x, y.data<T>());
      }
    });
  });
}

void add_reduce(Registry& registry) {
  constexpr Signature kSignature{.inputs = {1, 2}};
  registry.add<Reduce, Reduction::kMax>("ReduceMax", kSignature);
  registry.add<Reduce, Reduction::kMean>("ReduceMean", kSignature);
  registry.add<Reduce, Reduction::kMin>("ReduceMin", kSignature);
  registry.add<Reduce, Reduction::kSum>("ReduceSum", kSignature);
}

}  // namespace tenon::core
