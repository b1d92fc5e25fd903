#include "kernels/elementwise.h"

#include <bit>
#include <cmath>

#include "kernels/fixtures.h"

namespace tenon::kernels {
namespace {

using enum Unary::Kind;

/// A result may be off by `relative` times the exact value, plus `absolute` times the larger of |x| and 1.
struct Bound {
  const char* name;
  Unary function;
  double (*exact)(double);
  double relative;
  double absolute;
};

constexpr double kSmallestNormal = 1.2e-38;

constexpr Bound kBounds[] = {
    {"exp", {kExp}, [](double x) { return std::exp(x); }, 2.5e-7, 1.5e-45},
    {"erf", {kErf}, [](double x) { return std::erf(x); }, 3e-7, 1.5e-45},
    {"tanh", {kTanh}, [](double x) { return std::tanh(x); }, 3e-7, 1.5e-45},
    {"sigmoid", {kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }, 3.5e-7, 2 * kSmallestNormal},
    {"gelu", {kGelu}, [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }, 2e-7, 1.5e-7},
    {"gelu_tanh",
     {kGeluTanh},
     [](double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); },
     2e-7,
     1.5e-7},
};

class Functions : public KernelTest, public testing::WithParamInterface<Bound> {
 protected:
  static std::vector<float> of(std::vector<float> x) {
    apply(GetParam().function, x.data(), x.data(), std::ssize(x));
    return x;
  }
};

TEST_P(Functions, StayWithinTheirBoundOverAllMagnitudes) {
  std::vector<float> x = noise(100'000, 8);
  for (uint32_t bits = 0; bits < 0x7F800000; bits += 40'009) {
    x.insert(x.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  const std::vector<float> y = of(x);
  const Bound& bound = GetParam();
  for (size_t i = 0; i < x.size(); ++i) {
    const double exact = bound.exact(x[i]);
    if (exact > std::numeric_limits<float>::max()) {
      ASSERT_EQ(y[i], INFINITY) << x[i];
    } else {
      ASSERT_NEAR(y[i], exact,
                  bound.relative * std::abs(exact) + bound.absolute * std::max(std::abs(x[i]), 1.0F))
          << x[i];
    }
  }
}

TEST_P(Functions, PassNanOn) { EXPECT_TRUE(std::isnan(of({NAN})[0])); }

TEST_P(Functions, GiveATailTheBitsOfAFullVector) {
  const std::vector<float> x = noise(64, 5);
  const std::vector<float> whole = of(x);
  for (int64_t length = 1; length < 64; ++length) {
    ASSERT_EQ(of({x.end() - length, x.end()}), std::vector(whole.end() - length, whole.end()));
  }
}

INSTANTIATE_TEST_SUITE_P(Unary, Functions, testing::ValuesIn(kBounds),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace tenon::kernels
