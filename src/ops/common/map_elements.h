#pragma once

#include <array>
#include <initializer_list>
#include <utility>

#include "graph/run_context.h"

namespace tenon::core {

/// An input of an element loop, and the type in which the loop reads it.
struct LoopInput {
  const Tensor* tensor;
  ElementType type;
};

inline constexpr size_t kMostLoopInputs = 3;

/// Computes `count` elements from dense arrays. The output may be the same array as an input.
using ElementLoop = FunctionRef<void(const void* const* inputs, void* output, int64_t count)>;

/// Fills `output` by calling `loop` on blocks, in parallel. Inputs are broadcast to the output's shape and
/// converted to their loop types, and results are converted from `result_type`, so one plain loop serves
/// every shape and every narrower type. `nanoseconds` is the rough cost of an element.
void map_blocks(const Parallel& parallel, std::initializer_list<LoopInput> inputs, Tensor& output,
                ElementType result_type, double nanoseconds, ElementLoop loop);

/// The same for a function of one element of each input: `map_elements<Result, Inputs...>(...)`.
template <typename Result, typename... Inputs, typename Function>
void map_elements(const Parallel& parallel, const std::array<const Tensor*, sizeof...(Inputs)>& inputs,
                  Tensor& output, double nanoseconds, const Function& function) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    map_blocks(parallel, {{inputs[Index], kElementTypeOf<Inputs>}...}, output, kElementTypeOf<Result>,
               nanoseconds, [&](const void* const* arrays, void* results, int64_t count) {
                 const std::array<const void*, sizeof...(Inputs)> from{arrays[Index]...};
                 auto* const to = static_cast<Result*>(results);
                 for (int64_t i = 0; i < count; ++i)
                   to[i] = function(static_cast<const Inputs*>(from[Index])[i]...);
               });
  }(std::index_sequence_for<Inputs...>());
}

}  // namespace tenon::core
