// Operators whose output has as many elements as a condition holds for.

#include <algorithm>

#include "graph/registry.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"

namespace tenon::core {
namespace {

std::span<int64_t> true_positions(RunContext& context, const Tensor& flags) {
  const std::span<const bool> all = flags.elements<bool>();
  const std::span<int64_t> positions = context.scratch<int64_t>(std::ranges::count(all, true));
  for (int64_t at = 0, found = 0; found < std::ssize(positions); ++at) {
    positions[found] = at;
    found += all[at] ? 1 : 0;
  }
  return positions;
}

class NonZero final : public Operator {
 public:
  void infer(ShapeContext& context) const override {
    context.set_type(0, kInt64);
    context.type(0);
    context.set_shape(0, Dims::filled(2, Dim::unknown()));
    context.set_shape(0, {context.shape(0).size(), Dim::unknown()});
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    const std::span<int64_t> positions = true_positions(context, as_flags(context, x));
    const int64_t count = std::ssize(positions);
    auto* const y = context.output(0, {x.rank(), count}).data<int64_t>();
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      for (int64_t i = 0; i < count; ++i) {
        y[axis * count + i] = positions[i] % x.dim(axis);
        positions[i] /= x.dim(axis);
      }
    }
  }

 private:
  static Tensor as_flags(RunContext& context, const Tensor& x) {
    if (x.type() != kString) return converted(context, x, kBool);
    Tensor flags = context.temporary(kBool, x.shape());
    std::ranges::transform(x.elements<std::string_view>(), flags.data<bool>(),
                           [](std::string_view text) { return !text.empty(); });
    return flags;
  }
};

class Compress final : public Operator {
 public:
  explicit Compress(NodeSpec& spec) {
    if (const auto* const axis = spec.find<int64_t>("axis")) axis_ = *axis;
  }

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0));
    context.type(1, {kBool});
    const Dims x = axis_ ? context.shape(0) : Dims{1};
    context.set_shape(0, resized(x, resolve_axis(axis_.value_or(0), x.size()), Dim::unknown()));
    context.shape(1, 1);
  }

  void run(RunContext& context) const override {
    const Tensor x = axis_ ? context.input(0) : context.input(0).view({context.input(0).size()});
    const int axis = resolve_axis(axis_.value_or(0), x.rank());
    const std::span<int64_t> kept = true_positions(context, context.input(1));
    gather_slices(context.parallel(), axis, x, kept,
                  context.output(0, resized(x.shape(), axis, std::ssize(kept))));
  }

 private:
  std::optional<int64_t> axis_;
};

}  // namespace

void add_selection(Registry& registry) {
  registry.add<Compress>("Compress", {.since = 9, .inputs = 2});
  registry.add<NonZero>("NonZero", {.since = 9});
}

}  // namespace tenon::core
