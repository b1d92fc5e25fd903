#include <array>
#include <limits>

#include "api/fixtures.h"

namespace tenon {
namespace {

using Tensors = ApiTest;
using Containers = ApiTest;

template <typename... Types>
void expect_round_trips(Scope& scope) {
  const auto round_trip = [&]<typename T>(T /*type*/) {
    const std::array<T, 2> ends{std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
    const Tensor tensor = scope.tensor(ends, {2, 1});
    EXPECT_EQ(tensor.type(), kElementTypeOf<T>);
    EXPECT_EQ(tensor.shape(), Shape({2, 1}));
    EXPECT_TRUE(tensor.to_vector<T>() == std::vector<T>(ends.begin(), ends.end()))
        << to_string(tensor.type());
  };
  (round_trip(Types{}), ...);
}

TEST_F(Tensors, OfEveryCppTypeComeBackAsTheyWent) {
  expect_round_trips<float, double, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                     std::uint16_t, std::uint32_t, std::uint64_t>(env);
}

TEST_F(Tensors, AreCopiesBothWays) {
  std::vector<float> elements{1, 2, 3};
  const Tensor tensor = env.tensor(elements, {3});
  elements.assign(4, 9);
  tensor.copy_to(std::span(elements).subspan(1));
  EXPECT_THAT(elements, ElementsAre(9, 1, 2, 3));
}

TEST_F(Tensors, MayBeScalarsEmptyOrZeros) {
  EXPECT_EQ(env.scalar(2.5).item<double>(), 2.5);
  EXPECT_THAT(env.scalar(true).shape(), ElementsAre());
  EXPECT_THAT(env.tensor(std::vector<float>(), {3, 0}).to_vector<float>(), ElementsAre());
  EXPECT_THAT(env.zeros(ElementType::kInt32, {2}).to_vector<std::int32_t>(), ElementsAre(0, 0));
  EXPECT_THAT(env.zeros(ElementType::kString, {2}).to_strings(), ElementsAre("", ""));
}

TEST_F(Tensors, OfATypeThatCppLacksTravelAsBytes) {
  std::array<std::uint16_t, 2> halves{0x3C00, 0xC000};
  const Tensor tensor = env.tensor(ElementType::kFloat16, std::as_bytes(std::span(halves)), {2});
  EXPECT_THAT(env.ops().cast(tensor, ElementType::kFloat32).to_vector<float>(), ElementsAre(1, -2));
  env.ops().negate(tensor).copy_bytes_to(std::as_writable_bytes(std::span(halves)));
  EXPECT_THAT(halves, ElementsAre(0xBC00, 0x4000));
}

TEST_F(Tensors, OfBoolsHoldOnlyZeroAndOne) {
  std::array bytes{std::byte{0}, std::byte{200}};
  env.tensor(ElementType::kBool, bytes, {2}).copy_bytes_to(bytes);
  EXPECT_EQ(bytes[1], std::byte{1});
}

TEST_F(Tensors, OfStringsKeepEmojiAndNulAndRefuseBadUtf8) {
  const std::vector<std::string> strings{"Zoë 🦊", "", std::string("a\0b", 3)};
  EXPECT_EQ(env.strings(strings, {3, 1}).to_strings(), strings);
  EXPECT_THAT([&] { env.strings({"fine", "\xC3("}, {2}); }, invalid("UTF-8"));
  EXPECT_THAT([&] { env.strings({"one"}, {2}); }, invalid("needs 2 elements, got 1"));
}

TEST_F(Tensors, RefuseAShapeOrATypeThatDoesNotFit) {
  std::array<std::byte, 16> bytes{};
  EXPECT_THAT([&] { env.tensor({1, 2, 3}, {2, 2}); }, invalid("shape [2, 2] needs 4 elements, got 3"));
  EXPECT_THAT([&] { env.tensor({1}, {-1, -1}); }, invalid("-1"));
  EXPECT_THAT([&] { env.zeros(ElementType::kInt8, {1L << 40, 1L << 40}); }, invalid(""));
  EXPECT_THAT([&] { env.tensor({1}, Shape(13, 1)); }, fails_with(ErrorCode::kUnsupported, "12 axes"));
  EXPECT_THAT([&] { env.tensor(ElementType::kFloat32, std::span(bytes).first(5), {1}); }, invalid("5 bytes"));
  EXPECT_THAT([&] { env.tensor(ElementType::kString, bytes, {1}); }, invalid("not plain bytes"));
  EXPECT_THAT([&] { env.strings({"a"}, {1}).copy_bytes_to(bytes); }, invalid("not plain bytes"));
  for (const int number : {0, 14, 200}) {
    const auto type = static_cast<ElementType>(number);
    EXPECT_THAT([&] { env.tensor(type, bytes, {1}); }, fails_with(ErrorCode::kUnsupported));
    EXPECT_THAT([&] { env.zeros(type, {1}); }, fails_with(ErrorCode::kUnsupported));
    EXPECT_THAT([&] { env.empty_sequence(type); }, fails_with(ErrorCode::kUnsupported));
  }
}

TEST_F(Tensors, RefuseACopyToAnotherTypeOrSize) {
  const Tensor tensor = env.tensor({1.0F, 2.0F}, {2});
  std::array<std::byte, 7> bytes{};
  EXPECT_THAT([&] { tensor.to_vector<std::int32_t>(); }, invalid("cannot copy float32 [2] to int32"));
  EXPECT_THAT([&] { tensor.to_strings(); }, invalid("to strings"));
  EXPECT_THAT([&] { tensor.item<float>(); }, invalid("has 2 elements, but the target has 1"));
  EXPECT_THAT([&] { tensor.copy_bytes_to(bytes); }, invalid("has 8 bytes, but the target has 7"));
}

TEST_F(Containers, ASequenceHoldsCopiesAndHandsOutCopies) {
  const Tensor first = env.strings({"a", "b"}, {2});
  const Value sequence = env.sequence({first, env.strings({"c"}, {})});
  first.close();
  EXPECT_EQ(sequence.kind(), ValueKind::kSequence);
  EXPECT_EQ(sequence.type(), ElementType::kString);
  EXPECT_EQ(sequence.size(), 2U);
  const Tensor item = sequence.copy_item(env, 0).as_tensor();
  EXPECT_THAT([&] { sequence.copy_item(env, 2); }, invalid("index 2 is out of range"));
  EXPECT_THAT([&] { sequence.as_tensor(); }, invalid("expected a tensor, got a sequence"));
  sequence.close();
  EXPECT_THAT(item.to_strings(), ElementsAre("a", "b"));
  EXPECT_EQ(env.empty_sequence(ElementType::kFloat32).size(), 0U);
}

TEST_F(Containers, ASequenceOfMapsMovesWhole) {
  Scope request = env.new_scope("request");
  const Value maps =
      request.sequence({request.map(env.strings({"cat", "dog"}, {2}), env.tensor({0.25F, 0.75F}, {2}))});
  maps.move_to(env);
  request.close();
  EXPECT_THAT(env.dump(), testing::Not(testing::HasSubstr("request")));
  const Value map = maps.copy_item(env, 0);
  EXPECT_EQ(map.size(), 2U);
  EXPECT_THAT(map.copy_keys(env).to_strings(), ElementsAre("cat", "dog"));
  EXPECT_THAT(map.copy_values(env).to_vector<float>(), ElementsAre(0.25F, 0.75F));
}

TEST_F(Containers, RefuseWhatOnnxHasNoTypeFor) {
  const Tensor floats = env.tensor({1.0F}, {1});
  const Tensor integers = env.tensor<std::int64_t>({1, 2}, {2});
  EXPECT_THAT([&] { env.sequence({}); }, invalid("empty_sequence"));
  EXPECT_THAT([&] { env.sequence({floats, integers}); }, invalid("float32 [1] and int64 [2]"));
  EXPECT_THAT([&] { env.sequence({env.sequence({floats})}); }, invalid("tensors or maps"));
  EXPECT_THAT([&] { env.map(floats, floats); }, invalid("integers or strings"));
  EXPECT_THAT([&] { env.map(integers, floats); }, invalid("one length"));
  EXPECT_THAT([&] { floats.copy_keys(env); }, invalid("expected a map, got a tensor"));
}

}  // namespace
}  // namespace tenon
