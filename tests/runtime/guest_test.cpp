#include <bit>
#include <cfenv>
#include <limits>

#include "runtime/eager.h"
#include "runtime/fixtures.h"

namespace tenon::core {
namespace {

using testing::ElementsAre;

class Reporting : public RuntimeTest {
 protected:
  /// One load, one run and one refusal, in an environment of their own.
  void exercise(EnvironmentOptions options) {
    options.threads = 1;
    options.log_sink = [&](LogLevel level, std::string_view /*line*/) { levels.push_back(level); };
    if (!options.on_event) {
      options.on_event = [&](const Event& event) {
        events.push_back(text("{} {}",
                              std::array{"load", "run", "refusal"}.at(static_cast<size_t>(event.kind)),
                              event.subject));
      };
    }
    const Pin<Scope> scope = Environment::open(options);
    run(*load(*scope, "mlp.onnx"), *scope, {{"x", make_ramp(*scope, {1, 20})}});
    EXPECT_THROW(make_ramp(*scope->new_child({.name = "small", .limit = 2000}), {1000}), Error);
    close(scope->handle());
  }

  std::vector<LogLevel> levels;
  std::vector<std::string> events;
};

TEST_F(Reporting, TheLogHasOnlyLinesAtItsLevelOrAbove) {
  exercise({.log_level = LogLevel::kDebug});
  const std::vector<LogLevel> all = levels;
  EXPECT_THAT(all, testing::Contains(testing::Lt(LogLevel::kWarning)));
  for (const LogLevel level : {LogLevel::kInfo, LogLevel::kWarning, LogLevel::kError, LogLevel::kOff}) {
    std::vector<LogLevel> expected = all;
    std::erase_if(expected, [&](LogLevel line) { return line < level; });
    levels.clear();
    exercise({.log_level = level});
    EXPECT_EQ(levels, expected);
  }
}

TEST_F(Reporting, TheListenerHearsOfLoadsRunsAndRefusals) {
  exercise({});
  EXPECT_THAT(events, ElementsAre("load mlp.onnx", "run mlp.onnx", "refusal small"));
}

TEST_F(Reporting, TheTelemetrySwitchSilencesIt) {
  exercise({.telemetry = false});
  EXPECT_THAT(events, ElementsAre());
}

TEST_F(Reporting, AListenerThatThrowsIsLoggedAndStopsNothing) {
  exercise({.on_event = [](const Event& /*event*/) { throw std::runtime_error("broken"); }});
  EXPECT_THAT(levels, ElementsAre(LogLevel::kError, LogLevel::kError, LogLevel::kError));
}

/// What a careless library leaves behind: rounding upwards, and subnormals flushed to zero.
class OddFloatMode {
 public:
  OddFloatMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
    std::fenv_t odd;
    std::fegetenv(&odd);
#if defined(__x86_64__)
    odd.__mxcsr |= 0x8040;
#else
    odd.__fpcr |= 1U << 24;
#endif
    std::fesetenv(&odd);
  }
  ~OddFloatMode() { std::fesetenv(&saved_); }

  static bool is_in_force() {
    const volatile float one = 1;
    const volatile float smallest = std::numeric_limits<float>::min();
    return one + smallest > 1 && std::bit_cast<uint32_t>(smallest / 2) == 0;
  }

 private:
  std::fenv_t saved_{};
};

using FloatMode = RuntimeTest;

TEST_F(FloatMode, OfTheCallerChangesNoResultAndIsRestored) {
  // Enough elements for the workers, which start under the odd mode, to take a share.
  std::vector<float> a(200'000, 1.0F);
  const std::vector<float> b(a.size(), 1e-40F);
  for (size_t i = 0; i < a.size(); i += 2) a[i] = 1e-40F;
  std::vector<float> sums(a.size());
  for (size_t i = 0; i < a.size(); ++i) sums[i] = a[i] + b[i];
  const auto classify = [](Scope& scope) {
    return take_floats(run(*load(scope, "mlp.onnx"), scope, {{"x", make_ramp(scope, {500, 20})}}));
  };
  const std::vector<float> classes = classify(root());

  std::array<std::vector<float>, 3> results;
  {
    const OddFloatMode odd;
    ASSERT_TRUE(OddFloatMode::is_in_force());
    const Pin<Scope> scope = Environment::open({.threads = 2});
    const std::array inputs{make_tensor(*scope, {std::ssize(a)}, a)->handle(),
                            make_tensor(*scope, {std::ssize(b)}, b)->handle()};
    results = {take_floats(run(*load(*scope, "add.onnx"), *scope, {{"a", inputs[0]}, {"b", inputs[1]}})),
               take_floats(call_operator(*scope, {.op_type = "Add", .inputs = inputs})), classify(*scope)};
    EXPECT_TRUE(OddFloatMode::is_in_force());
    const Handle outside = make_tensor<int64_t>(*scope, {1}, {99})->handle();
    EXPECT_THROW(run(*load(*scope, "gather.onnx"), *scope, {{"indices", outside}}), Error);
    EXPECT_TRUE(OddFloatMode::is_in_force());
    close(scope->handle());
  }
  EXPECT_EQ(results[0], sums);
  EXPECT_EQ(results[1], sums);
  EXPECT_EQ(results[2], classes);
}

}  // namespace
}  // namespace tenon::core
