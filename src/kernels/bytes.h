#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "kernels/window_axis.h"

namespace tenon::kernels {

/// How int8 or uint8 codes stand for real numbers: (code - zero_point) * scale.
struct ByteCoding {
  float scale = 1;
  float zero_point = 0;
  bool is_signed = false;
};

/// Rounds to the nearest code, and saturates. NaN becomes the lowest.
void quantize_bytes(const float* x, std::int64_t count, const ByteCoding& coding, std::uint8_t* y);

/// Dequantizes `a` and `b`, adds them and quantizes the sum, with the bits of those three steps.
void add_bytes(const std::uint8_t* a, const ByteCoding& a_coding, const std::uint8_t* b,
               const ByteCoding& b_coding, std::int64_t count, const ByteCoding& y_coding, std::uint8_t* y);

/// Windows over images of bytes that are [batch, height, width, channels].
struct ByteImages {
  std::int64_t batch = 0;
  WindowAxis down;
  WindowAxis across;
};

/// A window that is all padding gives the lowest code.
void max_pool_bytes(const core::Parallel& parallel, const ByteImages& images, std::int64_t channels,
                    bool is_signed, const std::uint8_t* x, std::uint8_t* y);

}  // namespace tenon::kernels
