#include <algorithm>

#include "graph/registry.h"
#include "ops/common/tensors.h"

namespace tenon::core {
namespace {

class Gather final : public Operator {
 public:
  explicit Gather(NodeSpec& spec) : axis_(spec.integer("axis", 0)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0));
    context.type(1, kIndexTypes);
    const Dims data = context.shape(0);
    const int axis = resolve_axis(axis_, data.size());
    Dims shape = data.slice(0, axis);
    shape.append(context.shape(1));
    shape.append(data.slice(axis + 1, data.size()));
    context.set_shape(0, shape);

    if (const Dims* const from = context.contents(0); from != nullptr && context.contents(1) != nullptr) {
      Dims picked;
      for (const int64_t index : context.ints(1))
        picked.push_back((*from)[resolve_index(index, from->size(), 0)]);
      context.set_contents(0, picked);
    }
  }

  void run(RunContext& context) const override {
    const Tensor& data = context.input(0);
    const Tensor indices = converted(context, context.input(1), kInt64);
    const int axis = resolve_axis(axis_, data.rank());
    const AxisSplit from(data.shape(), axis);
    const int64_t count = indices.size();
    const auto* const index = indices.data<int64_t>();
    Tensor& y = context.output(0);
    const double row_nanoseconds = 2 + 0.1 * static_cast<double>(from.inner * data.element_size());
    visit_size(data.element_size(), [&]<typename T>() {
      context.parallel().for_ranges(
          from.outer * count, row_nanoseconds, [&](int64_t begin, int64_t end, int) {
            const T* table = data.data<T>() + begin / count * from.length * from.inner;
            for (int64_t row = begin, i = begin % count; row < end; ++row) {
              const T* const source = table + resolve_index(index[i], from.length, axis) * from.inner;
              if (from.inner == 1) {
                y.data<T>()[row] = *source;
              } else {
                std::copy_n(source, from.inner, y.data<T>() + row * from.inner);
              }
              if (++i == count) {
                i = 0;
                table += from.length * from.inner;
              }
            }
          });
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

void add_gather(Registry& registry) { registry.add<Gather>("Gather", {.inputs = 2}); }

}  // namespace tenon::core
