#include "kernels/epilogue.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "kernels/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

void finish_rows(const Gemm& product, int64_t first_row, int64_t rows, int64_t first_column,
                 int64_t columns) {
  const Epilogue steps = product.epilogue;
  const float* const before = steps.adds_residual_first ? steps.residual : nullptr;
  const float* const after = steps.adds_residual_first ? nullptr : steps.residual;
  with_function(steps.activation, [&](const auto& activate) HWY_ATTR {
    for (int64_t row = first_row; row < first_row + rows; ++row) {
      const int64_t start = row * product.c_stride + first_column;
      float* const c = product.c + start;
      for_vectors(columns, [=](int64_t at, int64_t count) HWY_ATTR {
        Vec value = load_first(c + at, count) * splat(steps.scale);
        if (steps.column_bias != nullptr)
          value = value + load_first(steps.column_bias + first_column + at, count);
        if (steps.row_bias != nullptr) value = value + splat(steps.row_bias[row]);
        if (before != nullptr) value = value + load_first(before + start + at, count);
        value = activate(value);
        if (after != nullptr) value = value + load_first(after + start + at, count);
        store_first(value, c + at, count);
      });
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
