#include <atomic>

#include "ort/fixtures.h"

namespace tenon::test {
namespace {

using OrtMemory = OrtTest;

/// Its blocks are aligned to one byte only.
struct CountingAllocator : OrtAllocator {
  CountingAllocator() : OrtAllocator{.version = 14} {
    Alloc = [](OrtAllocator* self, size_t size) -> void* {
      ++static_cast<CountingAllocator*>(self)->blocks;
      return std::next(new char[size + 1]);
    };
    Free = [](OrtAllocator* self, void* block) {
      --static_cast<CountingAllocator*>(self)->blocks;
      delete[] (static_cast<char*>(block) - 1);
    };
    Info = [](const OrtAllocator*) -> const OrtMemoryInfo* {
      return Ort::AllocatorWithDefaultOptions().GetInfo();
    };
  }

  std::atomic<int> blocks{0};
};

TEST_F(OrtMemory, ResultsThatAreNeverReleasedStopAtTheSessionsLimitAndAreListed) {
  Ort::SessionOptions options;
  options.AddConfigEntry("tenon.memory_limit", "1M");
  Ort::Session session = load("identity_float32", options);
  const Ort::Value x = tensor(std::vector<float>(10'000));
  std::vector<std::vector<Ort::Value>> kept;
  const auto leak = [&] {
    while (kept.size() < 100) kept.push_back(run(session, {x}));
  };
  EXPECT_THAT(leak, testing::AllOf(fails(ORT_FAIL, R"(session "identity_float32.onnx")"),
                                   fails(ORT_FAIL, R"(unreleased "results")")));
  EXPECT_EQ(kept.size(), 25U);
  kept.pop_back();
  EXPECT_EQ(elements(run(session, {x})[0]).size(), 10'000U);
}

TEST_F(OrtMemory, ARegisteredAllocatorSuppliesTheSessionsThatAskForIt) {
  CountingAllocator counting;
  env.RegisterAllocator(&counting);
  EXPECT_THAT([&] { env.RegisterAllocator(&counting); }, fails(ORT_INVALID_ARGUMENT, "already"));
  {
    const Ort::Session other = load("mlp");
    EXPECT_EQ(counting.blocks, 0);
    Ort::SessionOptions options;
    options.AddConfigEntry("session.use_env_allocators", "1");
    Ort::Session session = load("gather", options);
    env.UnregisterAllocator(allocator.GetInfo());
    EXPECT_THAT(elements(run(session, {tensor<int64_t>({2})})[0]), ElementsAre(2, 2, 2, 2));
    EXPECT_GT(counting.blocks, 0);
  }
  EXPECT_EQ(counting.blocks, 0);
}

TEST_F(OrtMemory, ARegisteredArenasMaximumBoundsItsSessionsTogether) {
  env.CreateAndRegisterAllocator(allocator.GetInfo(), Ort::ArenaCfg(12 << 20, -1, -1, -1));
  Ort::SessionOptions options;
  options.AddConfigEntry("session.use_env_allocators", "1");
  const Ort::Session first = load("slow", options);
  std::vector<Ort::Session> more;
  EXPECT_THAT(
      [&] {
        while (more.size() < 20) more.push_back(load("slow", options));
      },
      fails(ORT_FAIL, "of its 12.0 MiB"));
  env.UnregisterAllocator(allocator.GetInfo());
}

TEST_F(OrtMemory, AClientsAllocatorSuppliesAndFreesWhatItIsPassedFor) {
  CountingAllocator counting;
  {
    const int64_t size = 3;
    const Ort::Value made = Ort::Value::CreateTensor<float>(&counting, &size, 1);
    const Ort::Value adopted = Ort::Value::CreateTensor(&counting, counting.Alloc(&counting, 3), 3, &size, 1,
                                                        ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8);
    const auto name = load("add").GetInputNameAllocated(0, &counting);
    EXPECT_EQ(counting.blocks, 3);
  }
  EXPECT_EQ(counting.blocks, 0);
}

TEST_F(OrtMemory, ASessionsAllocatorHasItsStatistics) {
  const Ort::Session session = load("mlp");
  Ort::Allocator own(session, allocator.GetInfo());
  const size_t before = statistic(own, "InUse");
  EXPECT_GT(before, 20U * 64 * sizeof(float));
  void* const block = own.Alloc(1 << 20);
  EXPECT_GE(statistic(own, "InUse"), before + (1 << 20));
  own.Free(block);
  EXPECT_EQ(statistic(own, "InUse"), before);
  EXPECT_GE(statistic(own, "MaxInUse"), before + (1 << 20));
  EXPECT_THAT([&] { own.Free(block); }, fails(ORT_INVALID_ARGUMENT, "has been freed"));

  OrtAllocator* const stale = own;
  api.ReleaseAllocator(stale);
  EXPECT_EQ(stale->Alloc(stale, 1), nullptr);
  EXPECT_THAT([&] { own.Alloc(1); }, fails(ORT_INVALID_ARGUMENT, "has been released"));
}

}  // namespace
}  // namespace tenon::test
