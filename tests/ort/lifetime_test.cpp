#include <future>

#include "ort/fixtures.h"

namespace tenon::test {
namespace {

using OrtLifetimes = OrtTest;

TEST_F(OrtLifetimes, StaleNullAndMistakenPointersGiveAStatus) {
  Ort::Session session = load("identity_float32");
  const Ort::Value x = tensor({1});
  const Ort::Value released = tensor({1});
  api.ReleaseValue(released);
  EXPECT_THAT([&] { run(session, {released}); },
              fails(ORT_INVALID_ARGUMENT, R"(input "x": the value has been released)"));
  EXPECT_THAT([&] { run(session, {nullptr}); }, fails(ORT_INVALID_ARGUMENT, "the value is null"));

  auto* const mistaken = reinterpret_cast<OrtValue*>(static_cast<OrtSession*>(session));
  EXPECT_THAT([&] { run(session, {mistaken}); }, fails(ORT_INVALID_ARGUMENT, "the value"));
  api.ReleaseValue(mistaken);
  EXPECT_THAT(elements(run(session, {x})[0]), ElementsAre(1));
  EXPECT_THAT([&] { Ort::ThrowOnError(api.SessionGetInputCount(session, nullptr)); },
              fails(ORT_INVALID_ARGUMENT, "null"));
  api.ReleaseSession(session);
  EXPECT_THAT([&] { run(session, {x}); }, fails(ORT_INVALID_ARGUMENT, "the session has been released"));
}

TEST_F(OrtLifetimes, ASessionOutlivesItsEnvironmentAndAResultItsSession) {
  Ort::Session session = load("add");
  api.ReleaseEnv(env);
  const auto outputs = run(session, {tensor({1}), tensor({2})});
  api.ReleaseSession(session);
  EXPECT_THAT(elements(outputs[0]), ElementsAre(3));
  EXPECT_THAT([&] { load("add"); }, fails(ORT_INVALID_ARGUMENT, "the environment has been released"));
  env = Ort::Env();
}

TEST_F(OrtLifetimes, ReleasingEverythingDuringRunsGivesTheRightAnswerOrAStatus) {
  for (int round = 0; round < 40; ++round) {
    Ort::Session session = load("mlp");
    auto input = std::make_unique<std::vector<float>>(64 * 20, 1);
    auto output = std::make_unique<std::vector<float>>(64 * 3);
    const Ort::Value x = over(*input, {64, 20});
    Ort::Value y = over(*output, {64, 3});
    const Ort::RunOptions options;
    const std::vector<float> expected = elements(run(session, {x})[0]);
    std::atomic<int> runs{0};
    const auto keep_running = [&] {
      const std::array names{"x", "y"};
      for (;; ++runs) {
        EXPECT_EQ(elements(run(session, {x}, options)[0]), expected);
        session.Run(options, names.data(), &x, 1, &names[1], &y, 1);
      }
    };
    auto runner = std::async(std::launch::async, keep_running);
    while (runs < 2) std::this_thread::yield();
    const std::array<std::function<void()>, 4> releases{[&] { api.ReleaseSession(session); },
                                                        [&] { api.ReleaseRunOptions(options); },
                                                        [&] {
                                                          api.ReleaseValue(x);
                                                          input.reset();
                                                        },
                                                        [&] {
                                                          api.ReleaseValue(y);
                                                          output.reset();
                                                        }};
    for (int i = 0; i < 4; ++i) releases.at((round + i) % 4)();
    EXPECT_THAT([&] { runner.get(); }, fails(ORT_INVALID_ARGUMENT, "has been released"));
  }
}

TEST_F(OrtLifetimes, TerminateStopsRunsUntilItIsUnset) {
  Ort::Session session = load("slow");
  const Ort::Value x = tensor(std::vector<float>(16 * 512, 1), {16, 512});
  Ort::RunOptions options;
  std::atomic<bool> has_run{false};
  auto runner = std::async(std::launch::async, [&] {
    for (;; has_run = true) run(session, {x}, options);
  });
  while (!has_run) std::this_thread::yield();
  options.SetTerminate();
  EXPECT_THAT([&] { runner.get(); }, fails(ORT_FAIL, "terminate flag"));
  EXPECT_EQ(elements(run(session, {x}, options.UnsetTerminate())[0]), elements(x));
}

}  // namespace
}  // namespace tenon::test
