#include "kernels/integer_rows.h"

#include <cstring>

namespace tenon::kernels {
namespace {

/// Flipping the top bit makes a signed byte an unsigned one, and its zero point moves with it.
template <typename Element>
void convert_row(const ByteMatrix& a, int64_t row, int64_t length, uint8_t* __restrict target) {
  const uint8_t* const source = a.data + row * a.row_stride;
  const int64_t step = a.column_stride;
  const uint8_t flip = a.is_signed ? 0x80 : 0;
  for (int64_t k = 0; k < length; ++k) {
    const Element element = source[k * step] ^ flip;
    std::memcpy(target + k * sizeof(Element), &element, sizeof(Element));
  }
}

/// A plain matrix is one line of pixels, with a window on each.
ByteImages images_of(const IntegerGemm& product) {
  return product.images.value_or(
      ByteImages{.batch = 1, .across = {.input = product.rows, .output = product.rows}});
}

}  // namespace

IntegerRows::IntegerRows(const core::Parallel& parallel, core::Scratch& scratch, const IntegerGemm& product,
                         int64_t element_bytes)
    : images_(images_of(product)),
      runs_(runs_in_window(images_.down, images_.across)),
      run_bytes_(product.depth / runs_ * element_bytes),
      pixel_bytes_(product.depth / (images_.down.kernel * images_.across.kernel) * element_bytes),
      size_(images_.batch * images_.down.input * images_.across.input * pixel_bytes_),
      data_(product.a.data) {
  const ByteMatrix& a = product.a;
  const auto convert = element_bytes == 1 ? convert_row<uint8_t> : convert_row<uint16_t>;
  const int64_t channels = pixel_bytes_ / element_bytes;
  const bool is_dense = a.column_stride == 1 && a.row_stride == channels;
  if (size_ > 0 && (element_bytes > 1 || a.is_signed || !is_dense)) {
    uint8_t* const converted = scratch.take<uint8_t>(size_).data();
    parallel.for_ranges(size_ / pixel_bytes_, 0.1 * static_cast<double>(channels),
                        [&](int64_t begin, int64_t end, int) {
                          const int64_t together = is_dense ? end - begin : 1;
                          for (int64_t pixel = begin; pixel < end; pixel += together)
                            convert(a, pixel, together * channels, converted + pixel * pixel_bytes_);
                        });
    data_ = converted;
  }
  if (!product.images) return;
  const auto zero_point = static_cast<uint8_t>(product.a_zero_points[0]);
  uint8_t* const padding = scratch.take<uint8_t>(4 * run_words()).data();
  convert({&zero_point, 0, 0, a.is_signed}, 0, 4 * run_words() / element_bytes, padding);
  padding_ = padding;
}

void IntegerRows::locate(int64_t first, int64_t count, const uint8_t** starts, uint8_t* spare) const {
  // Copies can't be changed by a store of bytes, so they stay in registers.
  const WindowAxis down = images_.down;
  const WindowAxis across = images_.across;
  const int64_t runs = runs_;
  const int64_t pixel_bytes = pixel_bytes_;
  const int64_t runs_across = runs / down.kernel;
  const int64_t taps = across.kernel / runs_across;
  const int64_t read_bytes = 4 * run_words();
  int64_t column = first % across.output;
  for (int64_t index = first / across.output; count > 0; ++index, column = 0) {
    const int64_t length = std::min(count, across.output - column);
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t line = down.position(index % down.output, run / runs_across);
      const bool has_line = line >= 0 && line < down.input;
      const int64_t line_start =
          has_line ? (index / down.output * down.input + line) * across.input * pixel_bytes : 0;
      // The last word of a run must not reach past the end of A.
      const int64_t room = size_ - line_start - read_bytes;
      const int64_t readable = room < 0 ? -1 : pixel_bytes > 0 ? room / pixel_bytes : across.input;
      const int64_t last_whole = has_line ? std::min(across.input - taps, readable) : -1;
      const uint8_t* const pixels = data_ + line_start;
      int64_t left = across.position(column, run % runs_across);
      for (int64_t i = 0; i < length; ++i, left += across.stride) {
        const uint8_t*& start = starts[i * runs + run];
        if (left >= 0 && left <= last_whole) {
          start = pixels + left * pixel_bytes;
          continue;
        }
        const Interval inside = steps_inside(left, 1, has_line ? taps : 0, across.input);
        start = inside.size() == 0 ? padding_ : spare;
        if (inside.size() == 0) continue;
        if (inside.size() < taps) std::memcpy(spare, padding_, read_bytes);
        std::memcpy(spare + inside.begin * pixel_bytes, pixels + (left + inside.begin) * pixel_bytes,
                    inside.size() * pixel_bytes);
        spare += read_bytes;
      }
    }
    starts += length * runs;
    count -= length;
  }
}

}  // namespace tenon::kernels
