#include "ops/attention/heads.h"

#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "tensor/strided.h"

namespace tenon::core {

Heads Heads::as(RunContext& context, ElementType type) const {
  return {converted(context, tensor, type), offset, shape, strides};
}

void Heads::copy_into(const Parallel& parallel, Tensor& cache, int64_t first) const {
  if (checked_element_count(shape) == 0) return;
  copy_strided(parallel, tensor.element_size(), shape, tensor.bytes() + offset * tensor.element_size(),
               strides, cache.bytes() + first * size() * cache.element_size(), dense_strides(cache.shape()));
}

Dims heads_shape(const ShapeContext& context, int input, int64_t heads) {
  const Dims shape = context.shape(input);
  if (shape.size() == 4)
    return resized(shape, 1, heads == 0 ? shape[1] : unify(shape[1], heads, "the numbers of heads"));
  require(shape.size() == 3 && heads > 0 && shape[2].may_be(shape[2] / heads * heads),
          "input {} of shape {} does not split into {} heads", input, shape, heads);
  return {shape[0], heads, shape[1], shape[2] / heads};
}

int64_t read_head_count(NodeSpec& spec, std::string_view name, std::optional<int64_t> fallback) {
  const int64_t count = fallback ? spec.integer(name, *fallback) : spec.required<int64_t>(name);
  require((count > 0 && count <= int64_t{1} << 24) || count == fallback, "{} must be from 1 to 2^24, got {}",
          name, count);
  return count;
}

Heads extend_cache(RunContext& context, int past, const Heads& fresh, int present) {
  if (!context.has_input(past) && !context.wants_output(present)) return fresh;
  const int64_t old = context.has_input(past) ? context.input(past).dim(2) : 0;
  const Shape shape = resized(fresh.shape, 2, old + fresh.tokens());
  const ElementType type =
      context.has_input(past) ? context.input(past).type() : context.output_type(present);
  Tensor cache =
      context.wants_output(present) ? context.output(present, shape) : context.temporary(type, shape);
  if (old > 0) copy_slices(context.parallel(), 2, context.input(past), 0, cache, 0, old);
  fresh.as(context, type).copy_into(context.parallel(), cache, old);
  return Heads::of(cache);
}

}  // namespace tenon::core
