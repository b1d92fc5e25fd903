#include <algorithm>
#include <compare>
#include <numeric>

#include "graph/registry.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/indexing/order_keys.h"

namespace tenon::core {
namespace {

class Unique final : public Operator {
 public:
  explicit Unique(NodeSpec& spec) : is_sorted_(spec.flag("sorted", true)) {
    if (const auto* const axis = spec.find<int64_t>("axis")) axis_ = *axis;
  }

  void infer(ShapeContext& context) const override {
    context.set_type(kY, context.type(0));
    for (const int output : {kFirsts, kInverse, kCounts}) {
      context.set_type(output, kInt64);
      context.set_shape(output, {Dim::unknown()});
    }
    const Dims x = axis_ ? context.shape(0) : Dims{1};
    context.set_shape(kY, resized(x, resolve_axis(axis_.value_or(0), x.size()), Dim::unknown()));
  }

  void run(RunContext& context) const override {
    const Tensor x = axis_ ? context.input(0) : context.input(0).view({context.input(0).size()});
    const int axis = resolve_axis(axis_.value_or(0), x.rank());
    const int64_t count = x.dim(axis);
    Tensor inverse = context.temporary(kInt64, {count});
    std::span<int64_t> firsts = find_firsts(context, x, axis, inverse.elements<int64_t>());
    if (!is_sorted_) std::ranges::sort(firsts);

    const std::span<int64_t> rank_of = context.scratch<int64_t>(count);
    for (int64_t rank = 0; const int64_t first : firsts) rank_of[first] = rank++;
    Tensor counts = context.temporary(kInt64, {std::ssize(firsts)});
    counts.clear();
    for (int64_t& group : inverse.elements<int64_t>()) {
      group = rank_of[group];
      ++counts.data<int64_t>()[group];
    }

    gather_slices(context.parallel(), axis, x, firsts,
                  context.output(kY, resized(x.shape(), axis, counts.size())));
    if (context.wants_output(kFirsts))
      std::ranges::copy(firsts, context.output(kFirsts, counts.shape()).data<int64_t>());
    context.set_output(kInverse, inverse);
    context.set_output(kCounts, counts);
  }

 private:
  enum Output : uint8_t { kY, kFirsts, kInverse, kCounts };

  /// Returns the first index of each distinct slice, in the slices' order, and gives each slice its own.
  static std::span<int64_t> find_firsts(RunContext& context, const Tensor& x, int axis,
                                        std::span<int64_t> first_of) {
    const AxisSplit split(x.shape(), axis);
    const Tensor rows = transposed(context, x.view({split.outer, split.length, split.inner}), {1, 0, 2});
    const Tensor keys = x.type() == kString ? rows : order_keys(context, rows);
    const int64_t width = split.outer * split.inner;
    const auto compare = [&](int64_t a, int64_t b) {
      return visit_type<uint64_t, std::string_view>(keys.type(), [&]<typename T>() -> std::weak_ordering {
        const T* const all = keys.data<T>();
        return std::lexicographical_compare_three_way(all + a * width, all + (a + 1) * width, all + b * width,
                                                      all + (b + 1) * width);
      });
    };
    const std::span<int64_t> order = context.scratch<int64_t>(split.length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      const std::weak_ordering result = compare(a, b);
      return std::is_eq(result) ? a < b : std::is_lt(result);
    });
    size_t distinct = 0;
    for (const int64_t index : order) {
      if (distinct == 0 || std::is_neq(compare(order[distinct - 1], index))) order[distinct++] = index;
      first_of[index] = order[distinct - 1];
    }
    return order.first(distinct);
  }

  bool is_sorted_;
  std::optional<int64_t> axis_;
};

}  // namespace

void add_unique(Registry& registry) { registry.add<Unique>("Unique", {.since = 11, .outputs = {1, 4}}); }

}  // namespace tenon::core
