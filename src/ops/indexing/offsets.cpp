#include "ops/indexing/offsets.h"

#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "tensor/strided.h"

namespace tenon::core {

void require_element_indices(const Dims& data, const Dims& indices, int axis) {
  bool fits = data.size() == indices.size();
  for (int other = 0; fits && other < data.size(); ++other) {
    fits = other == axis || !data[other].is_known() || !indices[other].is_known() ||
           indices[other].value() <= data[other].value();
  }
  require(fits, "indices of shape {} do not fit data of shape {}", indices, data);
}

Places element_places(RunContext& context, const Shape& data, const Tensor& indices, int axis) {
  const Tensor wide = converted(context, indices, kInt64);
  const Places places{context.scratch<int64_t>(indices.size())};
  const Shape strides = dense_strides(data);
  const StridedWalk<2> walk(indices.shape(), {dense_strides(indices.shape()), resized(strides, axis, 0)});
  context.parallel().for_ranges(walk.size(), 1, [&](int64_t begin, int64_t end, int) {
    walk.for_runs(begin, end, [&](const auto& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        const int64_t index = resolve_index(wide.data<int64_t>()[at[0] + i], data[axis], axis);
        places.offsets[at[0] + i] = at[1] + i * walk.run_strides()[1] + index * strides[axis];
      }
    });
  });
  return places;
}

Dims tuple_shape(const Dims& data, const Dims& indices, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < indices.size() && batch_axes <= data.size() &&
              indices.back().value() <= data.size() - batch_axes,
          "indices of shape {} do not fit data of shape {}", indices, data);
  for (int axis = 0; axis < batch_axes; ++axis) unify(data[axis], indices[axis], "the batch sizes");
  Dims shape = indices.slice(0, indices.size() - 1);
  shape.append(data.slice(static_cast<int>(batch_axes + indices.back().value()), data.size()));
  return shape;
}

Places tuple_places(RunContext& context, const Shape& data, const Tensor& indices, int batch_axes) {
  const Tensor wide = converted(context, indices, kInt64);
  const int last_axis = batch_axes + static_cast<int>(indices.dim(-1));
  const int64_t per_batch = product(indices.shape(), batch_axes, indices.rank() - 1);
  const Places places{context.scratch<int64_t>(product(data, 0, batch_axes) * per_batch),
                      product(data, last_axis, data.size())};
  const auto* coordinate = wide.data<int64_t>();
  for (int64_t tuple = 0; tuple < std::ssize(places.offsets); ++tuple) {
    int64_t offset = tuple / per_batch;
    for (int axis = batch_axes; axis < last_axis; ++axis)
      offset = offset * data[axis] + resolve_index(*coordinate++, data[axis], axis);
    places.offsets[tuple] = offset;
  }
  return places;
}

}  // namespace tenon::core
