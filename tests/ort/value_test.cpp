#include <cstring>

#include "ort/fixtures.h"

namespace tenon::test {
namespace {

using OrtValues = OrtTest;

TEST_F(OrtValues, BorrowedMemoryMayBeUnalignedAndChangeBetweenRuns) {
  Ort::Session session = load("identity_float32");
  std::array<char, 9> bytes{};
  const int64_t size = 2;
  const auto make = [&](size_t room) {
    return Ort::Value::CreateTensor(allocator.GetInfo(), &bytes[1], room, &size, 1,
                                    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  };
  const Ort::Value x = make(8);
  for (const float number : {1.5F, -2.0F}) {
    std::memcpy(&bytes[5], &number, sizeof number);
    EXPECT_THAT(elements(run(session, {x})[0]), ElementsAre(0, number));
  }
  EXPECT_THAT([&] { make(7); }, fails(ORT_INVALID_ARGUMENT, "not enough space"));
}

TEST_F(OrtValues, AResultSharesNoMemoryWithItsInput) {
  Ort::Session session = load("identity_float32");
  Ort::Value x = tensor({1, 2, 3, 4}, {2, 2});
  const auto outputs = run(session, {x});
  x.At<float>({1, 0}) = 9;
  EXPECT_THAT(elements(x), ElementsAre(1, 2, 9, 4));
  EXPECT_THAT(elements(outputs[0]), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT([&] { x.At<float>({2, 0}); }, fails(ORT_INVALID_ARGUMENT, "outside"));
}

TEST_F(OrtValues, AnyByteButZeroIsTrue) {
  Ort::Session session = load("identity_bool");
  const int64_t size = 2;
  Ort::Value x = Ort::Value::CreateTensor<bool>(allocator, &size, 1);
  x.GetTensorMutableData<uint8_t>()[1] = 200;
  EXPECT_THAT(elements<uint8_t>(run(session, {x})[0]), ElementsAre(0, 1));
}

TEST_F(OrtValues, PreallocatedOutputsAreFilledOrRefused) {
  Ort::Session session = load("add");
  const std::array inputs{tensor({1, 2}), tensor({3, 4})};
  const std::array input_names{"a", "b"};
  const std::array output_names{"sum", "product"};
  std::vector<float> product(2);
  std::array outputs{Ort::Value(nullptr), over(product)};
  const auto fill = [&] {
    session.Run({}, input_names.data(), inputs.data(), 2, output_names.data(), outputs.data(), 2);
  };
  fill();
  EXPECT_THAT(elements(outputs[0]), ElementsAre(4, 6));
  EXPECT_THAT(product, ElementsAre(3, 8));

  outputs = {Ort::Value(nullptr), tensor({0})};
  EXPECT_THAT(fill, fails(ORT_INVALID_ARGUMENT, R"(output "product": the result is float32 [2])"));
  EXPECT_EQ(static_cast<OrtValue*>(outputs[0]), nullptr);
}

TEST_F(OrtValues, StringsAreUtf8ForCAndModifiedUtf8ForJava) {
  Ort::Session session = load("lookup");
  const auto outputs = run(session, {strings({"Zoë", "🦊", ""})});
  EXPECT_THAT(elements<int64_t>(outputs[0]), ElementsAre(3, 1, -1));
  EXPECT_THAT(strings_of(outputs[1]), ElementsAre("Zoë", "🦊", "?"));
  std::string joined(outputs[1].GetStringTensorDataLength(), 0);
  std::array<size_t, 3> offsets{};
  outputs[1].GetStringTensorContent(joined.data(), joined.size(), offsets.data(), 3);
  EXPECT_EQ(joined, "Zoë🦊?");
  EXPECT_THAT(offsets, ElementsAre(0, 4, 8));
  EXPECT_THAT([&] { outputs[1].GetStringTensorContent(joined.data(), 8, offsets.data(), 3); },
              fails(ORT_INVALID_ARGUMENT, "9 are needed"));
  EXPECT_THAT([&] { run(session, {strings({"\xFF"})}); }, fails(ORT_INVALID_ARGUMENT, "not valid UTF-8"));

  const char* const fox = "\xED\xA0\xBE\xED\xB6\x8A";
  const char* const with_nul = "a\xC0\x80\x62";
  Ort::ThrowOnError(api.SetLanguageProjection(env, ORT_PROJECTION_JAVA));
  EXPECT_THAT(strings_of(run(session, {strings({fox, with_nul})})[1]), ElementsAre(fox, with_nul));
  Ort::ThrowOnError(api.SetLanguageProjection(env, ORT_PROJECTION_CPLUSPLUS));
}

TEST_F(OrtValues, SequencesAndMapsGoInAndComeOut) {
  Ort::Session session = load("containers");
  std::vector<Ort::Value> items;
  items.push_back(tensor({5}));
  const auto outputs = run(session, {tensor({0.25, 0.75}, {1, 2}), Ort::Value::CreateSequence(items)});
  ASSERT_EQ(outputs[0].GetCount(), 1U);
  const Ort::Value map = outputs[0].GetValue(0, allocator);
  EXPECT_THAT(strings_of(map.GetValue(0, allocator)), ElementsAre("no", "yes"));
  EXPECT_THAT(elements(map.GetValue(1, allocator)), ElementsAre(0.75, 0.25));
  ASSERT_EQ(outputs[1].GetCount(), 2U);
  outputs[1].GetValue(0, allocator).At<float>({0}) = 6;
  EXPECT_THAT(elements(outputs[1].GetValue(0, allocator)), ElementsAre(5));
  EXPECT_THAT([&] { outputs[1].GetValue(2, allocator); }, fails(ORT_INVALID_ARGUMENT, "out of range"));

  for (const Ort::TypeInfo& type : {session.GetOutputTypeInfo(0), outputs[0].GetTypeInfo()}) {
    const Ort::TypeInfo item = type.GetSequenceTypeInfo().GetSequenceElementType();
    EXPECT_EQ(item.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
    EXPECT_EQ(item.GetMapTypeInfo().GetMapValueType().GetTensorTypeAndShapeInfo().GetElementType(),
              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  }
  const Ort::Value made = Ort::Value::CreateMap(tensor<int64_t>({9, 4}), tensor({1, 2}));
  EXPECT_THAT(elements(made.GetValue(1, allocator)), ElementsAre(2, 1));
  items.push_back(tensor<int64_t>({1}));
  EXPECT_THAT([&] { Ort::Value::CreateSequence(items); }, fails(ORT_INVALID_ARGUMENT, "unlike the first"));
}

TEST_F(OrtValues, OtherDevicesAndPackedTypesAreRefused) {
  float number = 0;
  const Ort::MemoryInfo cuda("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault);
  EXPECT_THAT([&] { Ort::Value::CreateTensor(cuda, &number, 1, nullptr, 0); },
              fails(ORT_NOT_IMPLEMENTED, "Cuda"));
  EXPECT_THAT([&] { Ort::Value::CreateTensor(allocator, nullptr, 0, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4); },
              fails(ORT_NOT_IMPLEMENTED, "element type 22"));
}

}  // namespace
}  // namespace tenon::test
