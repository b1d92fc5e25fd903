#include <cmath>

#include "graph/registry.h"
#include "ops/normalization/along_axis.h"

namespace tenon::core {
namespace {

template <int kOrder, typename T>
void normalize(const T* x, T* y, int64_t length) {
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += kOrder == 1 ? std::abs(x[i]) : static_cast<double>(x[i]) * x[i];
  const double norm = kOrder == 1 ? sum : std::sqrt(sum);
  for (int64_t i = 0; i < length; ++i) y[i] = norm == 0 ? 0 : static_cast<T>(x[i] / norm);
}

class LpNormalization final : public Operator {
 public:
  explicit LpNormalization(NodeSpec& spec) : axis_(spec.integer("axis", -1)), order_(spec.integer("p", 2)) {
    require(order_ == 1 || order_ == 2, "p must be 1 or 2, got {}", order_);
  }

  void infer(ShapeContext& context) const override {
    context.type(0, kFloatTypes);
    context.set_like(0, 0);
    resolve_axis(axis_, context.shape(0).size());
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    map_along_axis(
        context, {x.shape(), resolve_axis(axis_, x.rank())},
        order_ == 1 ? RowFunction{normalize<1>, normalize<1>} : RowFunction{normalize<2>, normalize<2>});
  }

 private:
  int64_t axis_;
  int64_t order_;
};

}  // namespace

void add_lp_normalization(Registry& registry) { registry.add<LpNormalization>("LpNormalization"); }

}  // namespace tenon::core
