#include "kernels/channels_last.h"

#include <cmath>

#include "kernels/fixtures.h"

namespace tenon::kernels {
namespace {

using enum Filters::Method;

class ChannelsLast : public KernelTest, public testing::WithParamInterface<Filters::Method> {
 protected:
  static constexpr int64_t kChannels = 37;
  static constexpr WindowAxis kDown{.input = 13, .output = 13, .kernel = 3, .pad_begin = 1, .pad_end = 1};
  static constexpr WindowAxis kAcross{.input = 18, .output = 17, .kernel = 3, .pad_end = 1};
  static constexpr int64_t kImageFloats = kDown.input * kAcross.input * kChannels;

  std::vector<float> convolve(const core::Parallel& parallel, const float* images, int64_t batch) {
    Filters filters{GetParam(), kChannels, inputs, 9};
    std::vector<float> packed(filters.packed_floats(), NAN);
    filters.pack(parallel, workspace, filters.as_stored(weights.data()), packed.data());
    filters.packed = packed.data();
    std::vector<float> y(batch * kDown.output * kAcross.output * kChannels, NAN);
    convolve_channels_last(parallel, scratch, {batch, kChannels, kDown, kAcross, images, y.data()}, filters,
                           {.column_bias = bias.data()});
    return y;
  }

  double exact(int64_t row, int64_t column, int64_t filter) const {
    double sum = bias[filter];
    for (int64_t at = 0; at < inputs * 9; ++at) {
      const int64_t down = kDown.position(row, at % 9 / 3);
      const int64_t across = kAcross.position(column, at % 3);
      if (down < 0 || down >= kDown.input || across >= kAcross.input) continue;
      sum += double{weights[filter * inputs * 9 + at]} *
             x[(down * kAcross.input + across) * kChannels + (inputs == 1 ? filter : at / 9)];
    }
    return sum;
  }

  const int64_t inputs = GetParam() == kDepthwise ? 1 : kChannels;
  const std::vector<float> x = noise(5 * kImageFloats);
  const std::vector<float> weights = noise(kChannels * inputs * 9);
  const std::vector<float> bias = noise(kChannels);
};

TEST_P(ChannelsLast, IsWithinAFewMillionthsOfTheLargestOutput) {
  const std::vector<float> y = convolve(threads, x.data(), 1);
  const float largest = std::ranges::max(y);
  for (int64_t at = 0; at < std::ssize(y); ++at)
    ASSERT_NEAR(y[at],
                exact(at / kChannels / kAcross.output, at / kChannels % kAcross.output, at % kChannels),
                3e-6 * largest);
}

TEST_P(ChannelsLast, AnImageHasTheSameBitsInAnyBatchOnAnyThreads) {
  std::vector<float> singly;
  for (int64_t image = 0; image < 5; ++image) {
    const std::vector<float> one = convolve(one_thread, &x[image * kImageFloats], 1);
    singly.insert(singly.end(), one.begin(), one.end());
  }
  EXPECT_EQ(convolve(threads, x.data(), 5), singly);
}

INSTANTIATE_TEST_SUITE_P(Methods, ChannelsLast, testing::Values(kProduct, kWinograd, kDepthwise));

}  // namespace
}  // namespace tenon::kernels
