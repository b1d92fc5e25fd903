#include "ops/normalization/softmax.h"

#include <algorithm>
#include <cmath>

#include "graph/registry.h"
#include "kernels/rows.h"
#include "ops/normalization/along_axis.h"

namespace tenon::core {
namespace {

void softmax(const double* x, double* y, int64_t length) {
  const double largest = *std::max_element(x, x + length);
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += y[i] = std::exp(x[i] - largest);
  for (int64_t i = 0; i < length; ++i) y[i] /= sum;
}

}  // namespace

Softmax::Softmax(NodeSpec& spec)
    : joins_later_axes_(spec.opset() < 13), axis_(spec.integer("axis", joins_later_axes_ ? 1 : -1)) {}

void Softmax::infer(ShapeContext& context) const {
  context.type(0, kFloatTypes);
  context.set_like(0, 0);
  resolve_axis(axis_, context.shape(0).size());
}

void Softmax::run(RunContext& context) const {
  const Tensor& x = context.input(0);
  AxisSplit rows(x.shape(), resolve_axis(axis_, x.rank()));
  if (joins_later_axes_) rows.length *= std::exchange(rows.inner, 1);
  map_along_axis(context, rows, {kernels::softmax, softmax});
}

void add_softmax(Registry& registry) { registry.add<Softmax>("Softmax"); }

}  // namespace tenon::core
