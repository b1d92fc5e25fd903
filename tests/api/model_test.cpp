#include <fstream>
#include <sstream>

#include "api/fixtures.h"

namespace tenon {
namespace {

using Models = ApiTest;

TEST_F(Models, DescribeThemselves) {
  const Model model = env.load(test_model("add.onnx"));
  const ModelInfo info = model.info();
  EXPECT_EQ(model.name(), "add.onnx");
  ASSERT_EQ(info.inputs.size(), 2U);
  EXPECT_EQ(info.inputs[1].name, "b");
  EXPECT_EQ(to_string(info.inputs[1]), "float32 [n]");
  EXPECT_EQ(info.metadata.at("author"), "Zoë 🦊");
  EXPECT_EQ(env.load(test_model("add.onnx"), {.name = "adder"}).name(), "adder");
  EXPECT_EQ(env.threads(), 2);
  EXPECT_THAT(std::string(version()), testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+"));
  EXPECT_THAT(instruction_set(), testing::AnyOf("avx512", "avx2", "neon", "baseline"));
}

TEST_F(Models, ReturnAllOutputsOrThoseChosen) {
  const Model model = env.load(test_model("add.onnx"));
  const Inputs inputs{{"b", env.tensor<float>({3, 4}, {2})}, {"a", env.tensor<float>({1, 2}, {2})}};
  const auto names = [](const Outputs& outputs) {
    std::string joined;
    for (const auto& [name, value] : outputs) joined += name + ' ';
    return joined;
  };
  const Outputs all = model.run(env, inputs);
  EXPECT_EQ(names(all), "sum product ");
  EXPECT_THAT(all.tensor("sum").to_vector<float>(), ElementsAre(4, 6));

  const Outputs reversed = model.run(env, inputs, {"product", "sum"});
  EXPECT_EQ(names(reversed), "product sum ");
  EXPECT_THAT(reversed.tensor("product").to_vector<float>(), ElementsAre(3, 8));
  EXPECT_THAT([&] { model.run(env, inputs, {"product"}).tensor("sum"); },
              invalid(R"(no output "sum"; it returned "product")"));
}

TEST_F(Models, LoadTheSameFromAPathBytesOrAStream) {
  const Inputs inputs{{"x", env.tensor(std::vector(40, 0.5F), {2, 20})}};
  const auto result = [&](const Model& model) {
    return model.run(env, inputs).tensor("y").to_vector<float>();
  };
  const std::vector<float> expected = result(env.load(test_model("mlp.onnx")));
  EXPECT_NEAR(expected[0] + expected[1] + expected[2], 1, 1e-6);

  std::ifstream file(test_model("mlp.onnx"), std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::eofbit);
  EXPECT_EQ(result(env.load(file)), expected);

  const std::string bytes =
      (std::ostringstream() << std::ifstream(test_model("mlp_external.onnx")).rdbuf()).str();
  EXPECT_EQ(result(env.load(std::as_bytes(std::span(bytes)), {.data_folder = test_model("")})), expected);
  EXPECT_THAT(result(env.load(test_model("mlp.onnx"), {.optimize = false})),
              testing::Pointwise(testing::FloatNear(1e-6F), expected));
}

TEST_F(Models, AStreamThatFailsIsAnIoError) {
  struct Broken : std::streambuf {
    int_type underflow() override { throw std::runtime_error("the disk is on fire"); }
  } broken;
  std::istream failing(&broken);
  std::istream unbuffered(nullptr);
  std::ifstream absent(test_model("absent.onnx"));
  EXPECT_THAT([&] { env.load(failing); }, fails_with(ErrorCode::kIo, "the disk is on fire"));
  EXPECT_THAT([&] { env.load(unbuffered); }, fails_with(ErrorCode::kIo, "not open"));
  EXPECT_THAT([&] { env.load(absent); }, fails_with(ErrorCode::kIo, "not open"));
}

/// A protobuf field whose content is under 128 bytes.
std::string field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} + content;
}

/// A model of one Identity from x to y, which both have this TypeProto.
Model load_identity(Scope& scope, const std::string& type) {
  const std::string graph = field(1, field(1, "x") + field(2, "y") + field(4, "Identity")) +
                            field(11, field(1, "x") + field(2, type)) +
                            field(12, field(1, "y") + field(2, type));
  const std::string bytes = "\x08\x08" + field(7, graph) + field(8, "\x10\x11");  // IR 8, opset 17
  return scope.load(std::as_bytes(std::span(bytes)));
}

TEST_F(Models, TakeAndReturnSequencesAndMaps) {
  const std::string floats = field(1, "\x08\x01");
  const std::string map_from_strings = field(5, "\x08\x08" + field(2, floats));
  const auto sequence_of = [](const std::string& item) { return field(4, field(1, item)); };
  const auto pass = [&](const std::string& type, const Value& x) {
    return load_identity(env, type).run(env, {{"x", x}}).value("y");
  };
  const Tensor scores = env.tensor({0.25F, 0.75F}, {2});
  const Value tensors = pass(sequence_of(floats), env.sequence({env.scalar(1.0F), scores}));
  EXPECT_THAT(tensors.copy_item(env, 1).as_tensor().to_vector<float>(), ElementsAre(0.25F, 0.75F));
  const Value maps =
      pass(sequence_of(map_from_strings), env.sequence({env.map(env.strings({"cat", "dog"}, {2}), scores)}));
  EXPECT_THAT(maps.copy_item(env, 0).copy_keys(env).to_strings(), ElementsAre("cat", "dog"));
  EXPECT_THAT([&] { pass(sequence_of(floats), maps); }, invalid("input \"x\""));
}

TEST_F(Models, RefuseASequenceForATensor) {
  const Model model = env.load(test_model("identity_float32.onnx"));
  EXPECT_THAT([&] { model.run(env, {{"x", env.sequence({env.scalar(1.0F)})}}); }, invalid("sequence"));
}

TEST_F(Models, ProfileEveryStepAndKeepNoOutput) {
  const Model model = env.load(test_model("mlp.onnx"), {.optimize = false});
  const Inputs inputs{{"x", env.zeros(ElementType::kFloat32, {100, 20})}};
  const std::size_t loaded = model.live_bytes();
  std::vector<std::string> op_types;
  for (const StepProfile& step : model.profile(env, inputs, 3)) {
    op_types.push_back(step.op_type);
    EXPECT_GT(step.time.count(), 0);
  }
  EXPECT_THAT(op_types, ElementsAre("MatMul", "Add", "Relu", "MatMul", "Add", "Softmax"));
  EXPECT_THAT([&] { model.profile(env, inputs, 0); }, invalid("at least one run"));
  model.trim();
  EXPECT_EQ(model.live_bytes(), loaded);
  EXPECT_GT(model.peak_bytes(), loaded);
}

}  // namespace
}  // namespace tenon
