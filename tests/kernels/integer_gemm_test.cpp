#include <cmath>

#include "kernels/fixtures.h"
#include "kernels/integer_gemm.h"

namespace tenon::kernels {
namespace {

constexpr WindowAxis axis(int64_t input, int64_t kernel, int64_t stride, int64_t dilation, int64_t pad) {
  const int64_t output = (input + 2 * pad - (kernel - 1) * dilation - 1) / stride + 1;
  return {input, output, kernel, stride, dilation, pad, pad};
}

struct Geometry {
  int64_t channels;
  WindowAxis down;
  WindowAxis across;
};

// Runs that end within a word, at the image's end, partly in the padding and wholly in it.
constexpr Geometry kGeometries[] = {
    {1, {}, axis(9, 1, 1, 1, 0)},
    {3, axis(11, 7, 2, 1, 3), axis(40, 7, 2, 1, 3)},
    {5, axis(6, 3, 1, 1, 0), axis(7, 3, 1, 1, 0)},
    {64, axis(9, 3, 1, 2, 2), axis(17, 3, 1, 2, 2)},
    {2, axis(2, 2, 3, 1, 4), axis(1, 3, 1, 1, 5)},
    {7, {}, axis(3, 3, 1, 1'000'000'000, 1'000'000'000)},
};

/// The geometry, whether the images are signed, and the weights' zero point.
class ByteWindows : public KernelTest,
                    public testing::WithParamInterface<std::tuple<Geometry, bool, int32_t>> {
 protected:
  static constexpr int64_t kBatch = 2;
  static constexpr int64_t kColumns = 70;
  static constexpr int32_t kZeroPoint = 19;

  std::vector<uint8_t> bytes(int64_t count) {
    std::vector<uint8_t> values(count);
    for (uint8_t& value : values) value = static_cast<uint8_t>(random());
    return values;
  }

  IntegerGemm product() const {
    return {.rows = rows,
            .columns = kColumns,
            .depth = depth,
            .a = {x.data(), g.channels, 1, is_signed},
            .images = ByteImages{kBatch, g.down, g.across},
            .b = {weights.data(), kColumns, 1, false},
            .a_zero_points = {&kZeroPoint},
            .b_zero_points = {&weights_zero}};
  }

  int32_t exact(int64_t at) const {
    const int64_t pixel = at / kColumns;
    int32_t sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t row =
          g.down.position(pixel / g.across.output % g.down.output, k / g.channels / g.across.kernel);
      const int64_t column = g.across.position(pixel % g.across.output, k / g.channels % g.across.kernel);
      if (row < 0 || row >= g.down.input || column < 0 || column >= g.across.input) continue;
      const int64_t image = pixel / g.across.output / g.down.output;
      const int32_t code =
          x[((image * g.down.input + row) * g.across.input + column) * g.channels + k % g.channels];
      sum += (code - (is_signed && code > 127 ? 256 : 0) - kZeroPoint) *
             (weights[k * kColumns + at % kColumns] - weights_zero);
    }
    return sum;
  }

  const Geometry g = std::get<0>(GetParam());
  const bool is_signed = std::get<1>(GetParam());
  const int32_t weights_zero = std::get<2>(GetParam());
  const int64_t rows = kBatch * g.down.output * g.across.output;
  const int64_t depth = g.down.kernel * g.across.kernel * g.channels;
  const std::vector<uint8_t> x = bytes(kBatch * g.down.input * g.across.input * g.channels);
  const std::vector<uint8_t> weights = bytes(depth * kColumns);
};

TEST_P(ByteWindows, GiveExactSums) {
  std::vector<int32_t> sums(rows * kColumns);
  IntegerGemm whole = product();
  whole.c = sums.data();
  integer_gemm(threads, workspace, whole);
  for (int64_t at = 0; at < std::ssize(sums); ++at) ASSERT_EQ(sums[at], exact(at)) << at;
}

TEST_P(ByteWindows, AreRequantizedToTheNearestCode) {
  const std::vector<float> scales = noise(kColumns, 0.01F);
  const std::vector<float> bias = noise(kColumns, 30);
  std::vector<uint8_t> codes(rows * kColumns);
  IntegerGemm whole = product();
  whole.scaled = {.scales = scales, .epilogue = {.column_bias = bias.data()}};
  whole.quantized = {codes.data(), {.scale = 1.7F, .zero_point = 100}};
  integer_gemm(threads, workspace, whole);
  for (int64_t at = 0; at < std::ssize(codes); ++at) {
    const float real = static_cast<float>(exact(at)) * scales[at % kColumns] + bias[at % kColumns];
    ASSERT_EQ(codes[at], std::clamp(std::nearbyint(real / 1.7F) + 100, 0.0F, 255.0F)) << at;
  }
}

INSTANTIATE_TEST_SUITE_P(IntegerGemm, ByteWindows,
                         testing::Combine(testing::ValuesIn(kGeometries), testing::Bool(),
                                          testing::Values(128, 3)));

}  // namespace
}  // namespace tenon::kernels
