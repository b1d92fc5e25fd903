#include <cmath>

#include "graph/registry.h"
#include "ops/reduction/reduce_loops.h"

namespace tenon::core {
namespace {

/// ArgMax and ArgMin. NaN counts as the extreme, as in NumPy.
class ArgExtreme final : public Operator {
 public:
  ArgExtreme(NodeSpec& spec, bool finds_largest)
      : axis_(spec.integer("axis", 0)),
        keeps_axis_(spec.flag("keepdims", true)),
        takes_last_(spec.flag("select_last_index", false)),
        finds_largest_(finds_largest) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, kInt64);
    context.type(0, kNumericTypes);
    const Dims input = context.shape(0);
    context.set_shape(0, reduced_shape(input, axes(input.size()), keeps_axis_));
  }

  void run(RunContext& context) const override {
    const ReductionLayout x(context, context.input(0), axes(context.input(0).rank()));
    require(x.length > 0, "axis {} is empty, so it has no extreme", axis_);
    auto* const y = context.output(0).data<int64_t>();
    visit_arithmetic(x.tensor.type(), [&]<typename T>() {
      for_reduced_pieces(context.parallel(), x, [&](int64_t from, int64_t to, int64_t columns) {
        for (int64_t i = 0; i < columns; ++i)
          y[to + i] = find(x.tensor.data<T>() + from + i, x.length, x.inner);
      });
    });
  }

 private:
  AxisSet axes(int rank) const { return AxisSet().set(resolve_axis(axis_, rank)); }

  template <typename T>
  int64_t find(const T* x, int64_t length, int64_t stride) const {
    const int64_t step = takes_last_ ? -1 : 1;
    int64_t best = takes_last_ ? length - 1 : 0;
    T extreme = x[best * stride];
    for (int64_t i = best + step; i >= 0 && i < length && !std::isnan(extreme); i += step) {
      const T value = x[i * stride];
      if (finds_largest_ ? value <= extreme : value >= extreme) continue;
      best = i;
      extreme = value;
    }
    return best;
  }

  int64_t axis_;
  bool keeps_axis_;
  bool takes_last_;
  bool finds_largest_;
};

}  // namespace

void add_arg_extreme(Registry& registry) {
  registry.add<ArgExtreme, true>("ArgMax");
  registry.add<ArgExtreme, false>("ArgMin");
}

}  // namespace tenon::core
