#include "kernels/block_quantized.h"

#include <algorithm>
#include <bit>

#include "kernels/fixtures.h"

namespace tenon::kernels {
namespace {

using BlockQuantized = KernelTest;

TEST_F(BlockQuantized, ALoneRowHasTheBitsThatItHasInAProduct) {
  // The stretches of this depth end inside words of codes.
  constexpr int64_t kDepth = 410;
  constexpr int64_t kBlocks = 13;
  constexpr int64_t kColumns = 2101;
  const std::vector<float> a = noise(2 * kDepth);
  const auto packed = [&](const std::vector<float>& matrix) {
    const int64_t rows = std::ssize(matrix) / kColumns;
    std::vector<float> panels(packed_size(rows, kColumns));
    pack_matrix(threads, {matrix.data(), kColumns}, rows, kColumns, panels.data());
    return panels;
  };
  const std::vector<float> scales = packed(noise(kBlocks * kColumns));
  const std::vector<float> zero_points = packed(noise(kBlocks * kColumns, 3));
  const std::vector<float> bias = noise(kColumns);
  for (const int bits : {2, 4, 8}) {
    std::vector<float> codes(kBlocks * bits * kColumns);
    std::ranges::generate(codes, [&] { return std::bit_cast<float>(static_cast<uint32_t>(random())); });
    codes = packed(codes);
    const BlockQuantizedMatrix b(
        {kColumns, 32, kBlocks, bits, codes.data(), scales.data(), bits == 2 ? nullptr : zero_points.data()});
    std::vector<float> both(2 * kColumns);
    gemm(one_thread, scratch,
         {.rows = 2,
          .columns = kColumns,
          .depth = kDepth,
          .a = {a.data(), kDepth},
          .b_source = &b,
          .c = both.data(),
          .c_stride = kColumns,
          .epilogue = {.column_bias = bias.data()}});
    std::vector<float> first(kColumns);
    b.multiply_row(threads, std::span(a).first(kDepth), bias.data(), first.data());
    both.resize(kColumns);
    EXPECT_EQ(first, both) << bits << " bits";
  }
}

}  // namespace
}  // namespace tenon::kernels
