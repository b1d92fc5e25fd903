#include "kernels/epilogue.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "kernels/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

HWY_FLATTEN void finish_rows(const Gemm& product, int64_t first_row, int64_t rows, int64_t first_column,
                             int64_t columns) {
  const Epilogue steps = product.epilogue;
  const float* const before = steps.adds_residual_first ? steps.residual : nullptr;
  const float* const after = steps.adds_residual_first ? nullptr : steps.residual;
  with_function(steps.activation, [&](const auto& activate) HWY_ATTR {
    const auto finished = [=, c = product.c](int64_t row, int64_t at, int64_t column, int64_t count)
                              __attribute__((always_inline)) HWY_ATTR {
                                Vec value = load_first(c + at, count) * splat(steps.scale);
                                if (steps.column_bias != nullptr)
                                  value = value + load_first(steps.column_bias + column, count);
                                if (steps.row_bias != nullptr) value = value + splat(steps.row_bias[row]);
                                return before != nullptr ? value + load_first(before + at, count) : value;
                              };
    const auto put = [=, c = product.c](Vec value, int64_t at,
                                        int64_t count) __attribute__((always_inline)) HWY_ATTR {
      store_first(after != nullptr ? value + load_first(after + at, count) : value, c + at, count);
    };
    for (int64_t row = first_row; row < first_row + rows; ++row) {
      const int64_t start = row * product.c_stride;
      const int64_t end = first_column + columns;
      int64_t column = first_column;
      // A polynomial is one long chain, so several go side by side.
      constexpr int kChains = 4;
      for (; column + kChains * kLanes <= end; column += kChains * kLanes) {
        Vec values[kChains];
#pragma GCC unroll 4
        for (int i = 0; i < kChains; ++i)
          values[i] = finished(row, start + column + i * kLanes, column + i * kLanes, kLanes);
#pragma GCC unroll 4
        for (Vec& value : values) value = activate(value);
#pragma GCC unroll 4
        for (int i = 0; i < kChains; ++i) put(values[i], start + column + i * kLanes, kLanes);
      }
      for (; column < end; column += kLanes) {
        const int64_t count = std::min(kLanes, end - column);
        put(activate(finished(row, start + column, column, count)), start + column, count);
      }
    }
  });
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

std::optional<TileEpilogue> in_tiles(const Epilogue& steps) {
  using enum Unary::Kind;
  const Unary& function = steps.activation;
  const bool clamps = function.kind == kRelu || function.kind == kClip;
  if (steps.scale != 1 || steps.row_bias != nullptr || (function.kind != kIdentity && !clamps) ||
      (clamps && steps.residual != nullptr && !steps.adds_residual_first))
    return std::nullopt;
  return TileEpilogue{.bias = steps.column_bias,
                      .residual = steps.residual,
                      .clamps = clamps,
                      .low = function.kind == kClip ? function.alpha : 0,
                      .high = function.kind == kClip ? function.beta : INFINITY};
}

void finish_block(const Gemm& product, int64_t first_row, int64_t rows, int64_t first_column,
                  int64_t columns) {
  const Epilogue& steps = product.epilogue;
  const bool has_work = steps.scale != 1 || steps.column_bias != nullptr || steps.row_bias != nullptr ||
                        steps.activation.kind != Unary::Kind::kIdentity || steps.residual != nullptr;
  if (has_work) TENON_DISPATCH(finish_rows)(product, first_row, rows, first_column, columns);
}

}  // namespace tenon::kernels
#endif
