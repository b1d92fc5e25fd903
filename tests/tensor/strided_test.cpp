#include "tensor/strided.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "base/thread_pool.h"

namespace tenon::core {
namespace {

int64_t offset_of(int64_t element, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (int axis = shape.size() - 1; axis >= 0; element /= shape[axis--])
    offset += element % shape[axis] * strides[axis];
  return offset;
}

TEST(CopyStrided, MatchesIndexingOneElementAtATime) {
  ThreadPool pool(2);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the draws are meant to repeat
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int draw = 0; draw < 300; ++draw) {
    Shape stored;
    for (int axis = below(5); axis > 0; --axis) stored.push_back(1 + below(axis <= 2 ? 70 : 4));
    std::vector<int32_t> source(checked_element_count(stored));
    std::iota(source.begin(), source.end(), 0);

    // The source is read transposed, and each axis forwards, backwards or broadcast.
    Shape order = Shape::filled(stored.size(), 0);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    Shape shape;
    Shape strides;
    int64_t first = 0;
    for (const int64_t axis : order) {
      shape.push_back(stored[axis]);
      strides.push_back(dense_strides(stored)[axis] * std::array{1, 1, 1, -1, 0}.at(below(5)));
      if (strides.back() < 0) first -= strides.back() * (shape.back() - 1);
    }

    std::vector<int32_t> target(source.size());
    copy_strided(Parallel(pool, {}), sizeof(int32_t), shape, reinterpret_cast<std::byte*>(&source[first]),
                 strides, reinterpret_cast<std::byte*>(target.data()), dense_strides(shape));
    for (int64_t i = 0; i < std::ssize(target); ++i) {
      ASSERT_EQ(target[i], first + offset_of(i, shape, strides)) << to_string(shape) << to_string(strides);
    }
  }
}

}  // namespace
}  // namespace tenon::core
