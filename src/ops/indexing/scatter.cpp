#include <algorithm>

#include "graph/backward.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/common/wrapping.h"
#include "ops/elementwise/extremes.h"
#include "ops/indexing/offsets.h"

namespace tenon::core {
namespace {

enum class Merge : uint8_t { kReplace, kAdd, kMultiply, kMax, kMin, kMean };

template <typename T>
T merged(Merge merge, T old, T update) {
  switch (merge) {
    case Merge::kMultiply: return wrapping_multiply(old, update);
    case Merge::kMax: return larger(old, update);
    case Merge::kMin: return smaller(old, update);
    default: return wrapping_add(old, update);
  }
}

template <typename T>
T mean_of(T sum, int64_t count) {
  const T quotient = sum / static_cast<T>(count);
  return std::integral<T> && quotient * static_cast<T>(count) > sum ? quotient - 1 : quotient;
}

/// ScatterElements and ScatterND. Updates are applied in order, so the last of several for one place wins.
class Scatter final : public Operator {
 public:
  Scatter(NodeSpec& spec, bool has_tuples)
      : has_tuples_(has_tuples),
        axis_(has_tuples ? 0 : spec.integer("axis", 0)),
        merge_(spec.choice<Merge>("reduction", {{"none", Merge::kReplace},
                                                {"add", Merge::kAdd},
                                                {"mul", Merge::kMultiply},
                                                {"max", Merge::kMax},
                                                {"min", Merge::kMin},
                                                {"mean", Merge::kMean}})) {}

  void infer(ShapeContext& context) const override {
    context.common_type({kData, kUpdates});
    if (merge_ != Merge::kReplace) context.type(kData, kNumericTypes | TypeSet{kBool});
    context.type(kIndices, kIndexTypes);
    context.set_like(0, kData);
    const Dims data = context.shape(kData);
    const Dims indices = context.shape(kIndices);
    if (!has_tuples_) require_element_indices(data, indices, resolve_axis(axis_, data.size()));
    context.require_shape(kUpdates, has_tuples_ ? tuple_shape(data, indices, 0) : indices);
  }

  void run(RunContext& context) const override {
    const Shape& shape = context.input(kData).shape();
    const Places places = has_tuples_ ? tuple_places(context, shape, context.input(kIndices), 0)
                                      : element_places(context, shape, context.input(kIndices),
                                                       resolve_axis(axis_, shape.size()));
    Tensor& y = output_from(context, 0, kData);
    if (merge_ == Merge::kReplace) {
      visit_size(y.element_size(), [&]<typename T>() {
        const T* from = context.input(kUpdates).data<T>();
        for (const int64_t offset : places.offsets) {
          std::copy_n(from, places.run_length, y.data<T>() + offset * places.run_length);
          from += places.run_length;
        }
      });
      return;
    }
    Tensor wide = widened(context, y);
    const Tensor updates = widened(context, context.input(kUpdates));
    visit_arithmetic(y.type(), [&]<typename T>() {
      const T* from = updates.data<T>();
      for (const int64_t offset : places.offsets) {
        for (T& element : run_at<T>(wide, places, offset)) element = merged(merge_, element, *from++);
      }
      if (merge_ == Merge::kMean) divide_by_counts<T>(places, wide);
    });
    if (wide.type() != y.type()) convert_into(context.parallel(), wide, y);
  }

  void gradient(Backward& b) const override {
    if (merge_ != Merge::kReplace && merge_ != Merge::kAdd) return;
    Edge* const dy = b.incoming();
    Edge* const indices = b.input(kIndices);
    b.set(kUpdates, has_tuples_ ? b.op("GatherND", {dy, indices})
                                : b.op("GatherElements", {dy, indices}, {{"axis", axis_}}));
    b.set(kData, b.repeat({dy, indices, b.zeros_like(b.input(kUpdates))}, b.attributes())[0]);
  }

 private:
  enum Input : uint8_t { kData, kIndices, kUpdates };

  template <typename T>
  static std::span<T> run_at(Tensor& tensor, const Places& places, int64_t offset) {
    return tensor.elements<T>().subspan(offset * places.run_length, places.run_length);
  }

  /// The data's own element counts once.
  template <typename T>
  static void divide_by_counts(const Places& places, Tensor& sums) {
    std::ranges::sort(places.offsets);
    for (auto first = places.offsets.begin(); first != places.offsets.end();) {
      const auto last = std::upper_bound(first, places.offsets.end(), *first);
      for (T& element : run_at<T>(sums, places, *first)) element = mean_of(element, last - first + 1);
      first = last;
    }
  }

  bool has_tuples_;
  int64_t axis_;
  Merge merge_;
};

/// Writes new entries into a key-value cache.
class TensorScatter final : public Operator {
 public:
  explicit TensorScatter(NodeSpec& spec)
      : axis_(spec.integer("axis", -2)),
        wraps_(spec.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {}

  void infer(ShapeContext& context) const override {
    context.common_type({kCache, kUpdate});
    context.set_like(0, kCache);
    const Dims cache = context.shape(kCache);
    const int axis = resolve_axis(axis_, cache.size());
    require(axis != 0, "the axis must not be the batch's");
    context.require_shape(kUpdate, resized(cache, axis, Dim::unknown()));
    if (!context.has_input(kStarts)) return;
    context.type(kStarts, {kInt64});
    context.require_shape(kStarts, {cache[0]});
  }

  void run(RunContext& context) const override {
    const Tensor& update = context.input(kUpdate);
    Tensor& y = output_from(context, 0, kCache);
    const int axis = resolve_axis(axis_, y.rank());
    const AxisSplit cache(y.shape(), axis);
    const int64_t count = update.dim(axis);
    const size_t slice_bytes = cache.inner * y.element_size();
    for (int64_t outer = 0; outer < cache.outer; ++outer) {
      const int64_t start = context.has_input(kStarts)
                                ? context.input(kStarts).data<int64_t>()[outer / (cache.outer / y.dim(0))]
                                : 0;
      require(start >= 0 && count <= cache.length - (wraps_ ? 0 : start),
              "{} entries from index {} do not fit a cache of {}", count, start, cache.length);
      for (int64_t i = 0; i < count; ++i) {
        std::copy_n(
            update.bytes() + (outer * count + i) * slice_bytes, slice_bytes,
            y.bytes() + (outer * cache.length + (start % cache.length + i) % cache.length) * slice_bytes);
      }
    }
  }

 private:
  enum Input : uint8_t { kCache, kUpdate, kStarts };

  int64_t axis_;
  bool wraps_;
};

}  // namespace

void add_scatter(Registry& registry) {
  registry.add<Scatter, false>("Scatter", {.since = 9, .inputs = 3});
  registry.add<Scatter, false>("ScatterElements", {.since = 11, .inputs = 3});
  registry.add<Scatter, true>("ScatterND", {.since = 11, .inputs = 3});
  registry.add<TensorScatter>("TensorScatter", {.since = 24, .inputs = {2, 3}});
}

}  // namespace tenon::core
