#include <fstream>
#include <thread>

#include "api/fixtures.h"

namespace tenon {
namespace {

std::int64_t count(const Model& model, Scope& scope, std::int64_t turns) {
  return model.run(scope, {{"turns", scope.scalar(turns)}}).tensor("count").item<std::int64_t>();
}

TEST(Overload, StopsEndlessRunsAndTurnsAwayWhatDoesNotFit) {
  Environment env({.threads = 2});
  const Model model =
      env.load(test::test_model("counter.onnx"), {.limits = {.concurrent_runs = 1, .queued_runs = 1}});
  Scope first = env.new_scope("first");
  Scope second = env.new_scope("second");
  {
    const std::jthread running([&] {
      EXPECT_THAT([&] { count(model, first, INT64_MAX); }, test::fails_with(ErrorCode::kCancelled));
    });
    while (model.statistics().running == 0) std::this_thread::yield();
    const std::jthread waiting(
        [&] { EXPECT_THAT([&] { count(model, second, 1); }, test::fails_with(ErrorCode::kDeadline)); });
    while (model.statistics().queued == 0) std::this_thread::yield();
    EXPECT_THAT([&] { count(model, env, 1); }, test::fails_with(ErrorCode::kBusy));
    second.set_deadline(std::chrono::milliseconds(1));
    while (model.statistics().queued == 1) std::this_thread::yield();
    first.cancel();
  }
  EXPECT_EQ(count(model, env, 3), 3);
  EXPECT_EQ(model.statistics().cancelled, 2);
}

TEST(Overload, ManyCallersNeverPassTheCap) {
  Environment env({.threads = 2});
  const Model model =
      env.load(test::test_model("counter.onnx"), {.limits = {.concurrent_runs = 2, .queued_runs = 4}});
  {
    std::array<std::jthread, 6> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int turns = 0; turns < 200; ++turns) {
          EXPECT_EQ(count(model, env, turns), turns);
          EXPECT_LE(model.statistics().running, 2);
        }
      });
    }
  }
  EXPECT_EQ(model.statistics().succeeded, 1200);
}

TEST(ExternalData, ComesFromTheCallersStreams) {
  Environment env;
  std::ifstream stream(test::test_model("mlp_external.onnx"));
  const Model model = env.load(stream, {.open_data = [](const std::string& name) {
                                 return std::make_unique<std::ifstream>(test::test_model(name));
                               }});
  const Inputs inputs{{"x", env.tensor(std::vector<float>(20, 1), {1, 20})}};
  EXPECT_EQ(model.run(env, inputs).tensor("y").to_vector<float>(),
            env.load(test::test_model("mlp.onnx")).run(env, inputs).tensor("y").to_vector<float>());
  const auto nothing = [](const std::string&) { return nullptr; };
  EXPECT_THAT([&] { env.load(test::test_model("mlp_external.onnx"), {.open_data = nothing}); },
              test::fails_with(ErrorCode::kIo, "mlp_external.data"));
}

}  // namespace
}  // namespace tenon
