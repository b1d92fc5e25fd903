#include "kernels/gemm.h"

#include <cmath>

#include "kernels/bfloat16.h"
#include "kernels/fixtures.h"

namespace tenon::kernels {
namespace {

struct Sizes {
  int64_t rows, columns, depth;
};

// Around the tile's edges, and past one block of rows and one of depth.
constexpr Sizes kSizes[] = {{1, 1, 1},    {3, 5, 0},    {1, 200, 33},  {7, 17, 9},    {6, 64, 16},
                            {13, 65, 40}, {200, 3, 70}, {5, 70, 3100}, {450, 130, 20}};

class Products : public KernelTest, public testing::WithParamInterface<Sizes> {
 protected:
  Gemm plain() const {
    return {
        .rows = rows, .columns = columns, .depth = depth, .a = {a.data(), depth}, .b = {b.data(), columns}};
  }

  std::vector<float> result(const core::Parallel& parallel, Gemm product) {
    std::vector<float> c(product.rows * columns, NAN);
    product.c = c.data();
    product.c_stride = columns;
    gemm(parallel, scratch, product);
    return c;
  }

  const int64_t rows = GetParam().rows;
  const int64_t columns = GetParam().columns;
  const int64_t depth = GetParam().depth;
  const std::vector<float> a = noise(rows * depth);
  const std::vector<float> b = noise(depth * columns);
};

TEST_P(Products, AreWithinTheRoundingErrorOfTheirSumsWithAnEpilogue) {
  const std::vector<float> column_bias = noise(columns);
  const std::vector<float> row_bias = noise(rows);
  const std::vector<float> residual = noise(rows * columns);
  Gemm product = plain();
  product.epilogue = {0.5F, column_bias.data(), row_bias.data(), {Unary::Kind::kRelu}, residual.data()};
  const std::vector<float> c = result(threads, product);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      double magnitude = 3;
      for (int64_t k = 0; k < depth; ++k) {
        const double term = static_cast<double>(a[row * depth + k]) * b[k * columns + column];
        sum += term;
        magnitude += std::abs(term);
      }
      const int64_t at = row * columns + column;
      ASSERT_NEAR(c[at], std::max(sum / 2 + column_bias[column] + row_bias[row], 0.0) + residual[at],
                  0x1p-22 * magnitude);
    }
  }
}

TEST_P(Products, HaveTheSameBitsHoweverTheyAreComputed) {
  const std::vector<float> expected = result(one_thread, plain());
  EXPECT_EQ(result(threads, plain()), expected);

  std::vector<float> panels(packed_size(depth, columns) + 1);
  pack_matrix(threads, plain().b, depth, columns, panels.data());
  Gemm packed = plain();
  packed.packed_b = panels.data();
  EXPECT_EQ(result(threads, packed), expected);

  std::vector<float> b_by_columns(b.size());
  for (int64_t i = 0; i < std::ssize(b); ++i) b_by_columns[i % columns * depth + i / columns] = b[i];
  Gemm transposed = plain();
  transposed.b = MatrixView{b_by_columns.data(), depth}.transposed();
  EXPECT_EQ(result(threads, transposed), expected);

  Gemm last_row = packed;
  last_row.rows = 1;
  last_row.a = packed.a.from(rows - 1, 0);
  EXPECT_EQ(result(threads, last_row), std::vector(expected.end() - columns, expected.end()));
}

double nearest_bfloat16(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

TEST_P(Products, InBfloat16AreThoseOfTheRoundedOperands) {
  if (!has_bfloat16_products()) GTEST_SKIP() << "these kernels have no bfloat16 products";
  std::vector<float> panels(packed_size(depth, columns) + 1);
  std::vector<float> pairs(packed_size(pairs_in(depth), columns) + 1);
  pack_matrix(threads, plain().b, depth, columns, panels.data());
  round_panels(threads, panels.data(), depth, columns, pairs.data());
  Gemm rounded = plain();
  rounded.packed_b = pairs.data();
  rounded.is_rounded = true;
  const std::vector<float> c = result(threads, rounded);
  EXPECT_EQ(result(one_thread, rounded), c);
  for (int64_t at = 0; at < rows * columns; ++at) {
    double sum = 0;
    double magnitude = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const double term =
          nearest_bfloat16(a[at / columns * depth + k]) * nearest_bfloat16(b[k * columns + at % columns]);
      sum += term;
      magnitude += std::abs(term);
    }
    ASSERT_NEAR(c[at], sum, 0x1p-22 * magnitude);
  }
}

INSTANTIATE_TEST_SUITE_P(Gemm, Products, testing::ValuesIn(kSizes));

}  // namespace
}  // namespace tenon::kernels
