#include <algorithm>

#include "runtime/eager.h"
#include "runtime/fixtures.h"

namespace tenon::core {
namespace {

enum class Target : uint8_t { kModel, kInput, kRequest, kAncestor, kModelsScope, kEnvironment };

std::string name_of(const testing::TestParamInfo<Target>& info) {
  constexpr std::array kNames = {"Model", "Input", "Request", "Ancestor", "ModelsScope", "Environment"};
  return kNames.at(static_cast<size_t>(info.param));
}

/// An environment of its own with one model and one request in it, of which the test holds only handles.
class Scene {
 public:
  Scene(const std::string& file, const Shape& shape, const std::vector<float>& x,
        std::shared_ptr<MemorySource> source) {
    const Pin<Scope> root = Environment::open({.threads = 2, .memory_source = std::move(source)});
    const Pin<Scope> models = root->new_child({"models"});
    const Pin<Scope> ancestor = root->new_child({"ancestor"});
    const Pin<Scope> request = ancestor->new_child({"request"});
    account_ = root->account();
    handles_ = {
        Model::load(*models, test_model(file))->handle(),
        ValueResource::adopt(*request, Tensor::copy_of<float>(request->account(), shape, x))->handle(),
        request->handle(),
        ancestor->handle(),
        models->handle(),
        root->handle()};
  }

  ~Scene() {
    close((*this)[Target::kEnvironment]);
    EXPECT_EQ(account_->live_bytes(), 0U) << account_->dump();
  }

  Handle operator[](Target target) const { return handles_.at(static_cast<size_t>(target)); }

  /// Unset if the run reports that something is closed.
  std::optional<std::vector<float>> run() const {
    try {
      const std::array inputs{NamedInput{"x", (*this)[Target::kInput]}};
      const Results outputs =
          pin<Model>((*this)[Target::kModel])->run(*pin<Scope>((*this)[Target::kRequest]), inputs);
      close(outputs[0]->handle());
      const auto y = outputs[0]->value().tensor().elements<float>();
      return std::vector(y.begin(), y.end());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kClosed) << error.what();
      return std::nullopt;
    }
  }

 private:
  AccountRef account_;
  std::array<Handle, 6> handles_{};
};

class ClosingDuringARun : public RuntimeTest, public testing::WithParamInterface<Target> {};

// The memory source holds the run still while another thread closes, so the overlap is certain.
TEST_P(ClosingDuringARun, AtEachAllocationGivesTheRightAnswerOrAnError) {
  const Shape shape{200, 20};
  const std::vector<float> x = ramp(4000);
  const auto expected = Scene("mlp.onnx", shape, x, nullptr).run();
  const bool stops_the_run =
      GetParam() == Target::kRequest || GetParam() == Target::kAncestor || GetParam() == Target::kEnvironment;
  for (int allocation = 0;; ++allocation) {
    const Scene scene("mlp.onnx", shape, x, source);
    bool has_closed = false;
    source->allow = [&, chosen = source->requests + allocation](int number) {
      if (number == chosen) std::thread([&] { close(scene[GetParam()]); }).join();
      has_closed |= number == chosen;
      return true;
    };
    const auto actual = scene.run();
    source->allow = nullptr;
    if (!has_closed) {
      EXPECT_GE(allocation, 2) << "a cold run allocates working space and an output";
      break;
    }
    EXPECT_EQ(actual, stops_the_run ? std::nullopt : expected) << "allocation " << allocation;
    EXPECT_EQ(scene.run(), std::nullopt);
  }
  EXPECT_EQ(source->bytes, 0U);
}

TEST_P(ClosingDuringARun, FromARacingThreadGivesTheRightAnswerOrAnError) {
  const std::vector<float> x = ramp(2048);
  for (int round = 0; round < 3; ++round) {
    const Scene scene("slow.onnx", {4, 512}, x, nullptr);
    std::atomic<int> finished{0};
    race(3, [&](int thread) {
      if (thread == 0) {
        EXPECT_TRUE(eventually([&] { return finished >= round; }));
        return close(scene[GetParam()]);
      }
      while (const auto y = scene.run()) {
        EXPECT_EQ(*y, x);
        ++finished;
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Each, ClosingDuringARun,
                         testing::Values(Target::kModel, Target::kInput, Target::kRequest, Target::kAncestor,
                                         Target::kModelsScope, Target::kEnvironment),
                         name_of);

using Closing = RuntimeTest;

TEST_F(Closing, InAnyOrderAndTwiceLeavesNothing) {
  std::array order{Target::kModel, Target::kInput, Target::kRequest, Target::kModelsScope,
                   Target::kEnvironment};
  do {
    const Scene scene("mlp.onnx", {1, 20}, ramp(20), source);
    ASSERT_NE(scene.run(), std::nullopt);
    for (const Target target : order) {
      close(scene[target]);
      close(scene[target]);
      ASSERT_EQ(scene.run(), std::nullopt);
    }
    ASSERT_EQ(source->bytes, 0U);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Closing, AScopeAtEachAllocationOfALoadFailsItAndLeavesNothing) {
  const size_t before = account()->live_bytes();
  for (int allocation = 0;; ++allocation) {
    const Handle scope = scope_on_source("models")->handle();
    source->allow = [scope, chosen = source->requests + allocation](int number) {
      if (number == chosen) std::thread([&] { close(scope); }).join();
      return true;
    };
    try {
      load(*pin<Scope>(scope), "mlp.onnx");
      EXPECT_TRUE(HandleTable::is_open(scope)) << "allocation " << allocation;
      EXPECT_GE(allocation, 4);
      break;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kClosed) << error.what();
      ASSERT_EQ(account()->live_bytes(), before);
    }
  }
}

TEST_F(Closing, OneEnvironmentLeavesAnotherWorking) {
  const Scene kept("mlp.onnx", {1, 20}, ramp(20), nullptr);
  const auto expected = Scene("mlp.onnx", {1, 20}, ramp(20), nullptr).run();
  ASSERT_NE(expected, std::nullopt);
  EXPECT_EQ(kept.run(), expected);
}

TEST_F(Closing, AHandleFromAnotherEnvironmentIsRefused) {
  const Pin<Scope> other = Environment::open({.name = "other", .threads = 1});
  const Pin<Model> model = load(root(), "mlp.onnx");
  const Handle foreign = make_ramp(*other, {1, 20});
  const auto is_refused = fails_with(ErrorCode::kInvalidArgument, "another environment");
  EXPECT_THAT([&] { run(*model, root(), {{"x", foreign}}); }, is_refused);
  EXPECT_THAT([&] { run(*model, *other, {{"x", foreign}}); }, is_refused);
  EXPECT_THAT([&] { call_operator(root(), {.op_type = "Neg", .inputs = {&foreign, 1}}); }, is_refused);
  EXPECT_THAT([&] { pin<ValueResource>(foreign)->move_to(root()); }, is_refused);
  close(other->handle());
}

TEST_F(Closing, AHandleOfAnotherKindCountsAsClosed) {
  const Pin<Model> model = load(root(), "mlp.onnx");
  for (const Handle wrong : {model->handle(), root().handle(), static_cast<Handle>(0x1234'5678'9ABC'DEF0)}) {
    EXPECT_THAT([&] { run(*model, root(), {{"x", wrong}}); }, fails_with(ErrorCode::kClosed));
  }
}

}  // namespace
}  // namespace tenon::core
