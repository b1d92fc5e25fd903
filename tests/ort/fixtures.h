#pragma once

#include <gmock/gmock.h>
#include <onnxruntime_cxx_api.h>

#include "support/paths.h"

namespace tenon::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// Drives the library through ONNX Runtime's own C++ wrapper, and checks that a test leaves no byte behind.
class OrtTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(statistic(allocator, "InUse"), bytes_before_); }

  static size_t statistic(const auto& source, const char* key) {
    return std::stoull(source.GetStats().GetValue(key));
  }

  Ort::Session load(const std::string& name,
                    const Ort::SessionOptions& options = Ort::SessionOptions()) const {
    return {env, test_model(name + ".onnx").c_str(), options};
  }

  /// Over the vector's memory.
  template <typename T>
  Ort::Value over(std::vector<T>& data, std::vector<int64_t> shape = {}) const {
    if (shape.empty()) shape = {std::ssize(data)};
    return Ort::Value::CreateTensor(allocator.GetInfo(), data.data(), data.size(), shape.data(),
                                    shape.size());
  }

  template <typename T = float>
  Ort::Value tensor(const std::vector<T>& data, std::vector<int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(data)};
    Ort::Value value = Ort::Value::CreateTensor<T>(allocator, shape.data(), shape.size());
    std::ranges::copy(data, value.GetTensorMutableData<T>());
    return value;
  }

  Ort::Value strings(const std::vector<const char*>& data) {
    const int64_t count = std::ssize(data);
    Ort::Value value = Ort::Value::CreateTensor(allocator, &count, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
    value.FillStringTensor(data.data(), data.size());
    return value;
  }

  const OrtApi& api = Ort::GetApi();
  Ort::Env env;
  Ort::AllocatorWithDefaultOptions allocator;

 private:
  const size_t bytes_before_ = statistic(allocator, "InUse");
};

/// Feeds the inputs in the model's order, and returns all outputs.
inline std::vector<Ort::Value> run(Ort::Session& session, const std::vector<const OrtValue*>& inputs,
                                   const OrtRunOptions* options = nullptr) {
  const auto pointers = [](const std::vector<std::string>& names) {
    std::vector<const char*> result;
    for (const std::string& name : names) result.push_back(name.c_str());
    return result;
  };
  const auto input_names = session.GetInputNames();
  const auto output_names = session.GetOutputNames();
  std::vector<OrtValue*> outputs(output_names.size());
  Ort::ThrowOnError(Ort::GetApi().Run(session, options, pointers(input_names).data(), inputs.data(),
                                      inputs.size(), pointers(output_names).data(), outputs.size(),
                                      outputs.data()));
  return {outputs.begin(), outputs.end()};
}

template <typename T = float>
std::vector<T> elements(const Ort::Value& value) {
  const T* const data = value.GetTensorData<T>();
  return {data, data + value.GetTensorTypeAndShapeInfo().GetElementCount()};
}

inline std::vector<std::string> strings_of(const Ort::Value& value) {
  std::vector<std::string> result;
  for (size_t i = 0; i < value.GetTensorTypeAndShapeInfo().GetElementCount(); ++i)
    result.push_back(value.GetStringTensorElement(i));
  return result;
}

inline auto fails(OrtErrorCode code, const std::string& part) {
  return testing::Throws<Ort::Exception>(
      testing::AllOf(testing::Property(&Ort::Exception::GetOrtErrorCode, code),
                     testing::Property(&Ort::Exception::what, HasSubstr(part))));
}

}  // namespace tenon::test
