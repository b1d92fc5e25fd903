#pragma once

#include <algorithm>
#include <array>

#include "graph/run_context.h"

namespace tenon::core {

Dims reduced_shape(const Dims& input, AxisSet axes, bool keeps_axes);

/// A reduction's input in its arithmetic type, as [outer, length, inner] with the reduced axes in the middle.
struct ReductionLayout {
  ReductionLayout(RunContext& context, const Tensor& input, AxisSet axes);

  Tensor tensor;
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  /// Whether no axis follows the reduced ones. This picks the order of a sum, so it depends on the axes and
  /// never on sizes: a batch of one must sum as a batch of many does.
  bool is_rows = true;
};

// A Reducer has a State, and static start(), step(state, element), merge(state, state) and finish(state,
// count).

/// Several partial results, so that the compiler can keep them in a vector.
template <typename Reducer, typename T>
T reduce_row(const T* x, int64_t length) {
  constexpr int64_t kPartials = 8;
  std::array<typename Reducer::State, kPartials> partials{};
  partials.fill(Reducer::start());
  int64_t at = 0;
  for (; at + kPartials <= length; at += kPartials) {
    for (int64_t i = 0; i < kPartials; ++i) partials[i] = Reducer::step(partials[i], x[at + i]);
  }
  typename Reducer::State state = Reducer::start();
  for (const auto& partial : partials) state = Reducer::merge(state, partial);
  for (; at < length; ++at) state = Reducer::step(state, x[at]);
  return Reducer::finish(state, length);
}

inline constexpr int64_t kReducedColumns = 128;

template <typename Reducer, typename T>
void reduce_columns(const T* x, int64_t length, int64_t stride, int64_t columns, T* y) {
  std::array<typename Reducer::State, kReducedColumns> states{};
  states.fill(Reducer::start());
  for (int64_t row = 0; row < length; ++row) {
    for (int64_t i = 0; i < columns; ++i) states[i] = Reducer::step(states[i], x[row * stride + i]);
  }
  for (int64_t i = 0; i < columns; ++i) y[i] = Reducer::finish(states[i], length);
}

/// Calls `reduce_piece(input offset, output offset, columns)` in parallel, for each row or block of columns.
void for_reduced_pieces(const Parallel& parallel, const ReductionLayout& x,
                        FunctionRef<void(int64_t, int64_t, int64_t)> reduce_piece);

template <typename Reducer, typename T>
void reduce(const Parallel& parallel, const ReductionLayout& x, T* y) {
  for_reduced_pieces(parallel, x, [&](int64_t from, int64_t to, int64_t columns) {
    if (x.is_rows) {
      y[to] = reduce_row<Reducer>(x.tensor.data<T>() + from, x.length);
    } else {
      reduce_columns<Reducer>(x.tensor.data<T>() + from, x.length, x.inner, columns, y + to);
    }
  });
}

}  // namespace tenon::core
