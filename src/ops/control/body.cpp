#include "ops/control/body.h"

#include <algorithm>

#include "ops/common/slices.h"
#include "ops/common/tensors.h"

namespace tenon::core {

SubgraphRef read_body(NodeSpec& spec, std::string_view name, int inputs, int outputs) {
  const SubgraphRef& body = spec.required<SubgraphRef>(name);
  require(body->input_count() == inputs && body->output_count() == outputs,
          "{} must have {} inputs and {} outputs, got {} and {}", name, inputs, outputs, body->input_count(),
          body->output_count());
  return body;
}

bool read_condition(const Value& value) {
  require(value.is_tensor() && value.type() == kBool && value.tensor().size() == 1,
          "a condition must be one bool, got {}", value);
  return *value.tensor().data<bool>();
}

void require_like(const Value& value, const ValueInfo& info, const char* what, int index) {
  if (value.kind() == ValueKind::kNone || info.type == kUndefined) return;
  require(value.kind() == info.kind && value.type() == info.type, "{} {} must be {} of {}, got {}", what,
          index, noun_for(info.kind), info.type, value);
}

void Stack::push(RunContext& context, const Value& value) {
  const Tensor& item = value.tensor();
  require(count_ == 0 || (item.type() == slices_.type() && item.shape() == without_axis(slices_.shape(), 0)),
          "iteration {} gives {}, but those before it gave {} {}", count_, item, slices_.type(),
          count_ == 0 ? Shape() : without_axis(slices_.shape(), 0));
  if (count_ == 0 || count_ == slices_.dim(0)) {
    Tensor larger = context.temporary(item.type(), with_axis(item.shape(), 0, count_ + count_ / 2 + 1));
    if (count_ > 0) copy_slices(context.parallel(), 0, slices_, 0, larger, 0, count_);
    slices_ = std::move(larger);
  }
  std::copy_n(item.bytes(), item.byte_size(), slices_.bytes() + count_++ * item.byte_size());
}

Tensor Stack::finish(RunContext& context, const ValueInfo& item, int64_t axis, bool is_reversed) const {
  Tensor stacked;
  if (count_ > 0) {
    const std::span<int64_t> order = context.scratch<int64_t>(count_);
    for (int64_t i = 0; i < count_; ++i) order[i] = is_reversed ? count_ - 1 - i : i;
    stacked = gathered(context, slices_, 0, order);
  } else {
    require(item.type != kUndefined, "with no iterations, the type of a scan output is not known");
    Shape shape{0};
    for (const Dim size : item.shape.value_or(Dims())) shape.push_back(size.is_known() ? size.value() : 0);
    stacked = context.temporary(item.type, shape);
  }
  return transposed(
      context, stacked,
      with_axis(without_axis(all_axes(stacked.rank()), 0), resolve_axis(axis, stacked.rank()), 0));
}

}  // namespace tenon::core
