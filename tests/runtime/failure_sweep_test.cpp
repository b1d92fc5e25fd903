#include <functional>

#include "runtime/eager.h"
#include "runtime/fixtures.h"

namespace tenon::core {
namespace {

/// How each attempt is made to fail a little later than the one before.
enum class Failure : uint8_t {
  kAllocator,    ///< The source refuses its nth block.
  kRisingLimit,  ///< There is room for exactly what the last attempt was refused.
  kSuddenLimit,  ///< Someone else takes all the room just after the nth block.
};

std::string name_of(const testing::TestParamInfo<Failure>& info) {
  constexpr std::array kNames = {"Allocator", "RisingLimit", "SuddenLimit"};
  return kNames.at(static_cast<size_t>(info.param));
}

class FailureSweep : public RuntimeTest, public testing::WithParamInterface<Failure> {
 protected:
  FailureSweep()
      : RuntimeTest({.threads = 2, .on_event = [this](const Event& event) {
                       if (event.kind == Event::Kind::kRefusal) needed_ = bytes_in_use() + event.bytes;
                     }}) {}

  /// Repeats `attempt` until it gets through, and returns the number of failures. After each, `settle` frees
  /// what may stay on purpose, and then not a byte must be left.
  int sweep(const std::function<void()>& attempt, const std::function<void()>& settle = [] {}) {
    settle();
    const size_t bytes_before = account()->live_bytes();
    const size_t blocks_before = source->bytes;
    needed_ = bytes_in_use();
    for (int failures = 0; failures < kMostFailures; ++failures) {
      arm(failures);
      try {
        attempt();
        disarm();
        return failures;
      } catch (const Error& error) {
        const bool is_limit = GetParam() != Failure::kAllocator;
        EXPECT_EQ(error.code(), is_limit ? ErrorCode::kMemoryLimit : ErrorCode::kOutOfMemory) << error.what();
        EXPECT_THAT(error.what(),
                    testing::HasSubstr(is_limit ? "\nscope \"bounded\": " : "allocator \"test\""));
      }
      disarm();
      settle();
      EXPECT_EQ(account()->live_bytes(), bytes_before) << "failure " << failures << '\n' << account()->dump();
      EXPECT_EQ(source->bytes, blocks_before) << "failure " << failures;
      if (HasFailure()) return failures;
    }
    ADD_FAILURE() << "no attempt got through";
    return kMostFailures;
  }

  void sweep_run(const Model& model, std::initializer_list<NamedInput> inputs) {
    const std::vector<float> expected = take_floats(run(model, *scope, inputs));
    const auto attempt = [&] { EXPECT_EQ(take_floats(run(model, *scope, inputs)), expected); };
    // The run in between shows that a failure leaves the model, and the workspace it kept, usable.
    const auto settle = [&] {
      attempt();
      model.trim();
    };
    EXPECT_GE(sweep(attempt, settle), 2);
  }

  static constexpr size_t kLimit = size_t{1} << 30;
  const Pin<Scope> scope = scope_on_source("bounded", kLimit);

 private:
  static constexpr int kMostFailures = 5000;

  size_t bytes_in_use() const { return scope->account()->live_bytes() - ballast_.bytes(); }

  void arm(int failures) {
    if (GetParam() == Failure::kAllocator) return source->fail_after(failures);
    if (GetParam() == Failure::kRisingLimit) return ballast_.grow(kLimit - needed_);
    source->allow = [this, chosen = source->requests + failures](int number) {
      if (number == chosen) ballast_.grow(kLimit - bytes_in_use());
      return true;
    };
  }

  void disarm() {
    source->allow = nullptr;
    ballast_.shrink(ballast_.bytes());
  }

  Charge ballast_{scope->account()};
  size_t needed_ = 0;
};

TEST_P(FailureSweep, OfALoadFromAPath) {
  for (const char* file : {"mlp.onnx", "mlp_external.onnx"}) {
    EXPECT_GE(sweep([&] { load(*scope, file); }), 4) << file;
  }
}

/// A stream, whose length the reader can't know.
class Trickle final : public ByteSource {
 public:
  explicit Trickle(const std::filesystem::path& file) : file_(file) {}
  size_t read_some(std::span<std::byte> target) override {
    return file_.read_some(target.first(std::min<size_t>(target.size(), 999)));
  }

 private:
  FileBytes file_;
};

TEST_P(FailureSweep, OfALoadFromAStream) {
  Pin<Model> model;
  const auto attempt = [&] {
    Trickle stream(test_model("mlp.onnx"));
    model = Model::load(*scope, stream);
  };
  ASSERT_GE(sweep(attempt), 4);
  const Handle x = make_ramp(root(), {2, 20});
  EXPECT_EQ(take_floats(run(*model, root(), {{"x", x}})),
            take_floats(run(*load(root(), "mlp.onnx"), root(), {{"x", x}})));
}

TEST_P(FailureSweep, OfARun) { sweep_run(*load(*scope, "mlp.onnx"), {{"x", make_ramp(*scope, {300, 20})}}); }

TEST_P(FailureSweep, OfARunWithTwoOutputs) {
  const Handle ramp = make_ramp(*scope, {5000});
  sweep_run(*load(*scope, "add.onnx"), {{"a", ramp}, {"b", ramp}});
}

TEST_P(FailureSweep, OfAnEagerOperator) {
  const Handle matrix = make_ramp(*scope, {40, 40});
  const std::array inputs{matrix, matrix};
  const auto multiply = [&] {
    return take_floats(call_operator(*scope, {.op_type = "MatMul", .inputs = inputs}));
  };
  const std::vector<float> expected = multiply();
  EXPECT_GE(sweep([&] { EXPECT_EQ(multiply(), expected); }), 1);
}

TEST_P(FailureSweep, OfARunOfMiniLm) {
  const Handle ids = make_tensor<int64_t>(*scope, {1, 3}, {101, 7592, 102})->handle();
  const Handle ones = make_tensor<int64_t>(*scope, {1, 3}, {1, 1, 1})->handle();
  sweep_run(*Model::load(*scope, test::minilm_model()),
            {{"input_ids", ids}, {"attention_mask", ones}, {"token_type_ids", ones}});
}

INSTANTIATE_TEST_SUITE_P(Each, FailureSweep,
                         testing::Values(Failure::kAllocator, Failure::kRisingLimit, Failure::kSuddenLimit),
                         name_of);

}  // namespace
}  // namespace tenon::core
