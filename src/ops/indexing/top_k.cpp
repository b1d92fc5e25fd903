#include <algorithm>

#include "graph/backward.h"
#include "ops/common/slices.h"
#include "ops/indexing/order_keys.h"

namespace tenon::core {
namespace {

/// The output is always sorted, equal values by their index. NaN is larger than any number.
class TopK final : public Operator {
 public:
  explicit TopK(NodeSpec& spec)
      : axis_(spec.integer("axis", -1)),
        fixed_count_(spec.opset() < 10 ? spec.required<int64_t>("k") : 0),
        takes_count_(spec.opset() >= 10),
        is_largest_(spec.flag("largest", true)) {
    spec.ignore("sorted");
  }

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0, kNumericTypes));
    context.set_type(1, kInt64);
    const Dims x = context.shape(0);
    const int axis = resolve_axis(axis_, x.size());
    const Dim count = takes_count_ ? context.integer(1) : fixed_count_;
    for (const int output : {0, 1}) context.set_shape(output, resized(x, axis, count));
    require(count.value() <= x[axis].value(), "k is {}, but axis {} has size {}", count, axis, x[axis]);
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    const int axis = resolve_axis(axis_, x.rank());
    const AxisSplit split(x.shape(), axis);
    const Tensor keys = order_keys(context, x);
    Tensor& indices = context.output(1);
    const int64_t count = indices.dim(axis);
    const std::span<int64_t> offsets = context.scratch<int64_t>(indices.size());
    const Parallel& parallel = context.parallel();
    const std::span<Entry> entries = context.scratch<Entry>(parallel.lanes() * split.length);
    parallel.for_ranges(split.outer * split.inner, 5 * static_cast<double>(split.length),
                        [&](int64_t begin, int64_t end, int lane) {
                          const std::span<Entry> row = entries.subspan(lane * split.length, split.length);
                          for (int64_t line = begin; line < end; ++line) {
                            const int64_t from =
                                line / split.inner * split.length * split.inner + line % split.inner;
                            const int64_t to = line / split.inner * count * split.inner + line % split.inner;
                            for (int64_t i = 0; i < split.length; ++i) {
                              const uint64_t key = keys.data<uint64_t>()[from + i * split.inner];
                              row[i] = {is_largest_ ? ~key : key, i};
                            }
                            std::partial_sort(row.begin(), row.begin() + count, row.end());
                            for (int64_t i = 0; i < count; ++i) {
                              indices.data<int64_t>()[to + i * split.inner] = row[i].second;
                              offsets[to + i * split.inner] = from + row[i].second * split.inner;
                            }
                          }
                        });
    gather_slices(parallel, 0, x.view({x.size()}), offsets, context.output(0));
  }

  void gradient(Backward& b) const override {
    b.set_from_origins(0, b.op("GatherElements", {b.places(0), b.output(1)}, {{"axis", axis_}}));
  }

 private:
  using Entry = std::pair<uint64_t, int64_t>;

  int64_t axis_;
  int64_t fixed_count_;
  bool takes_count_;
  bool is_largest_;
};

}  // namespace

void add_top_k(Registry& registry) { registry.add<TopK>("TopK", {.inputs = {1, 2}, .outputs = 2}); }

}  // namespace tenon::core
