#include <cmath>

#include "api/fixtures.h"

namespace tenon {
namespace {

class Maths : public ApiTest {
 protected:
  static void expect(const Tensor& actual, const Shape& shape, const std::vector<float>& elements) {
    EXPECT_EQ(actual.shape(), shape);
    EXPECT_THAT(actual.to_vector<float>(), testing::Pointwise(testing::FloatNear(1e-5F), elements));
  }

  const Ops ops = env.ops();
  const Tensor x = env.tensor<float>({1, 2, 3, 6, 5, 4}, {2, 3});
  const Tensor pair = env.tensor<float>({-3, 4}, {2});
};

TEST_F(Maths, ArithmeticBroadcastsTensorsAndNumbers) {
  expect(ops.add(x, env.tensor<float>({10, 20}, {2, 1})), {2, 3}, {11, 12, 13, 26, 25, 24});
  expect(ops.subtract(pair, 1), {2}, {-4, 3});
  expect(ops.subtract(1, pair), {2}, {4, -3});
  expect(ops.multiply(pair, 0.5), {2}, {-1.5, 2});
  expect(ops.divide(12U, pair), {2}, {-4, 3});
  expect(ops.pow(pair, 2), {2}, {9, 16});
  EXPECT_THAT([&] { ops.add(1, 2); }, invalid("at least one tensor"));
  EXPECT_THAT([&] { ops.add(x, pair); }, invalid("[2, 3]"));
  EXPECT_THAT([&] { ops.add(pair, env.scalar(1.0)); }, invalid("float64"));
  EXPECT_THAT([&] { ops.add(env.strings({"a"}, {}), 1); }, invalid("string"));
}

TEST_F(Maths, AnIntegerTensorTakesOnlyNumbersThatItHoldsExactly) {
  constexpr std::int64_t kBeyondDouble = (std::int64_t{1} << 53) + 1;
  EXPECT_EQ(ops.add(env.scalar<std::int64_t>(0), kBeyondDouble).item<std::int64_t>(), kBeyondDouble);
  EXPECT_EQ(ops.add(env.scalar<std::uint64_t>(0), UINT64_MAX).item<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(ops.multiply(env.scalar(4), 2.0).item<int>(), 8);
  EXPECT_THAT([&] { ops.multiply(env.scalar(4), 0.5); }, invalid("int32 cannot hold the number 0.5"));
  EXPECT_THAT([&] { ops.add(env.scalar<std::uint8_t>(0), 256); }, invalid("uint8 cannot hold"));
  EXPECT_THAT([&] { ops.add(env.scalar<std::uint64_t>(0), -1); }, invalid("uint64 cannot hold"));
  EXPECT_THAT([&] { ops.add(env.scalar<std::int64_t>(0), UINT64_MAX); }, invalid("int64 cannot hold"));
  EXPECT_THAT([&] { ops.add(env.scalar(0), NAN); }, invalid("cannot hold"));
}

TEST_F(Maths, FunctionsOfOneElement) {
  expect(ops.negate(pair), {2}, {3, -4});
  expect(ops.sqrt(ops.abs(pair)), {2}, {std::sqrt(3.0F), 2});
  expect(ops.exp(env.scalar(1.0F)), {}, {std::exp(1.0F)});
}

TEST_F(Maths, Reductions) {
  expect(ops.sum(x), {}, {21});
  expect(ops.sum(x, {0, 1}, true), {1, 1}, {21});
  expect(ops.mean(x, {-1}), {2}, {2, 5});
  expect(ops.max(x, {0}, true), {1, 3}, {6, 5, 4});
  expect(ops.min(x, {1}), {2}, {1, 4});
  EXPECT_THAT(ops.arg_max(x).to_vector<std::int64_t>(), ElementsAre(2, 0));
  EXPECT_THAT(ops.arg_min(x, 0).shape(), ElementsAre(3));
  EXPECT_THAT(ops.arg_min(x).to_vector<std::int64_t>(), ElementsAre(0, 2));
  EXPECT_THAT([&] { ops.sum(x, {2}); }, invalid("axis 2 is out of range"));
}

TEST_F(Maths, AroundAnEmbeddingModel) {
  expect(ops.masked_mean(ops.reshape(x, {2, 3, 1}), env.tensor<std::int64_t>({1, 1, 0, 0, 0, 0}, {2, 3})),
         {2, 1}, {1.5, 0});
  expect(ops.normalize(pair), {2}, {-0.6F, 0.8F});
  expect(ops.normalize(env.zeros(ElementType::kFloat32, {2})), {2}, {0, 0});
  expect(ops.matmul(pair, x), {3}, {21, 14, 7});
  expect(ops.softmax(env.tensor({0.0F, std::log(3.0F)}, {2, 1}), 0), {2, 1}, {0.25, 0.75});
}

TEST_F(Maths, Rearranging) {
  expect(ops.reshape(x, {-1, 2}), {3, 2}, {1, 2, 3, 6, 5, 4});
  expect(ops.reshape(env.zeros(ElementType::kFloat32, {3, 0}), {0, 5}), {0, 5}, {});
  expect(ops.transpose(x), {3, 2}, {1, 6, 2, 5, 3, 4});
  expect(ops.transpose(x, {0, 1}), {2, 3}, {1, 2, 3, 6, 5, 4});
  expect(ops.slice(x, 1, 1), {2, 2}, {2, 3, 5, 4});
  expect(ops.slice(x, -1, 0, -1), {2, 2}, {1, 2, 6, 5});
  expect(ops.slice(x, 1, -1, Ops::kEnd, -2), {2, 2}, {3, 1, 4, 6});
  expect(ops.concat({pair, pair}), {4}, {-3, 4, -3, 4});
  EXPECT_THAT(ops.cast(pair, ElementType::kInt8).to_vector<std::int8_t>(), ElementsAre(-3, 4));
  EXPECT_THAT([&] { ops.concat({}); }, invalid("Concat"));
}

TEST_F(Maths, CallRunsAnyOperator) {
  const Tensor scale = env.tensor<float>({1, 2}, {2});
  const auto outputs = ops.call("LayerNormalization", {pair, scale, Value()},
                                {.attributes = {{"epsilon", 0.0F}, {"axis", -1}}, .output_count = 2});
  ASSERT_EQ(outputs.size(), 2U);
  expect(outputs[0].as_tensor(), {2}, {-1, 2});
  expect(outputs[1].as_tensor(), {1}, {0.5});

  const Tensor constant = ops.call("Constant", {}, {{{"value", scale}}}).at(0).as_tensor();
  scale.close();
  expect(constant, {2}, {1, 2});

  EXPECT_THAT([&] { ops.call("Foo", {x}); }, fails_with(ErrorCode::kUnsupported, "Foo"));
  EXPECT_THAT([&] { ops.call("Relu", {x}, {{{"typo", 1}}}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("typo")));
  EXPECT_THROW(ops.call("Add", {x, Value()}), Error);
  for (const int count : {-1, 0, 2, INT32_MAX})
    EXPECT_THROW(ops.call("Relu", {x}, {.output_count = count}), Error);
}

TEST_F(Maths, LeavesOnlyItsResultInTheScope) {
  Scope scope = env.new_scope("request");
  const Ops local = scope.ops();
  const Tensor result = local.sum(local.slice(local.multiply(local.reshape(x, {6}), 2), 0, 4), {0});
  EXPECT_THROW(local.reshape(x, {7}), Error);
  EXPECT_EQ(result.item<float>(), 18);
  EXPECT_THAT(scope.dump(), testing::EndsWith(", 1 tensor"));
}

}  // namespace
}  // namespace tenon
