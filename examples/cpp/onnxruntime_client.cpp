// A program written for ONNX Runtime. Nothing in it knows that its libonnxruntime.so.1 is Tenon.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: onnxruntime_client add.onnx\n", stderr);
    return 2;
  }
  const Ort::Env env(ORT_LOGGING_LEVEL_WARNING, "client");
  Ort::Session session(env, argv[1], Ort::SessionOptions());

  std::array<float, 2> a{1, 2};
  std::array<float, 2> b{30, 40};
  const std::array<int64_t, 1> shape{2};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const std::array inputs{Ort::Value::CreateTensor(memory, a.data(), a.size(), shape.data(), shape.size()),
                          Ort::Value::CreateTensor(memory, b.data(), b.size(), shape.data(), shape.size())};
  const std::array input_names{"a", "b"};
  const char* const output_name = "sum";
  const auto outputs = session.Run({}, input_names.data(), inputs.data(), inputs.size(), &output_name, 1);
  const auto* const sum = outputs[0].GetTensorData<float>();
  std::printf("%g %g from %s\n", sum[0], sum[1], Ort::GetBuildInfoString().c_str());
} catch (const Ort::Exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
