#include "memory/allocator.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "memory/fixtures.h"
#include "memory/free_ranges.h"
#include "support/test_source.h"

namespace tenon::core {
namespace {

class CustomAllocator : public testing::Test {
 protected:
  std::shared_ptr<test::TestSource> source = std::make_shared<test::TestSource>();
  std::shared_ptr<Allocator> allocator = std::make_shared<Allocator>("mine", source);
  AccountRef account = account_on(allocator, new_account(nullptr, "root", 1 << 20));
};

TEST_F(CustomAllocator, ABlockIsChargedBeforeItIsAllocated) {
  size_t charged_at_allocation = 0;
  source->allow = [&](int /*number*/) {
    charged_at_allocation = account->live_bytes();
    return true;
  };
  const BufferRef block = Block::make(account, 100);
  EXPECT_EQ(block->size(), 100U);
  EXPECT_EQ(source->bytes, 128U);
  EXPECT_EQ(charged_at_allocation, 128 + Block::kOverhead);
}

TEST_F(CustomAllocator, ARefusedBlockNeverReachesTheSource) {
  EXPECT_THAT([&] { Block::make(account, 1 << 20); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_THAT([&] { Block::make(account, kNoLimit); }, fails_with(ErrorCode::kInvalidArgument, "too large"));
  EXPECT_EQ(source->requests, 0);
}

TEST_F(CustomAllocator, ABlockGoesWithItsLastReference) {
  BufferRef block = Block::make(account, 0);
  BufferRef copy = block;
  EXPECT_FALSE(block.is_unique());
  block = {};
  EXPECT_TRUE(copy.is_unique());
  EXPECT_EQ(source->bytes, kBlockAlignment);
  copy = {};
  EXPECT_EQ(source->bytes, 0U);
  EXPECT_EQ(account->live_bytes(), 0U);
}

TEST_F(CustomAllocator, KeepsStatistics) {
  const BufferRef kept = Block::make(account, 64);
  Block::make(account, 640);
  const AllocatorStatistics statistics = allocator->statistics();
  EXPECT_EQ(statistics.live_bytes, 64U);
  EXPECT_EQ(statistics.peak_bytes, 704U);
  EXPECT_EQ(statistics.live_blocks, 1U);
  EXPECT_EQ(statistics.total_blocks, 2U);
}

TEST_F(CustomAllocator, AFailingSourceLeavesNoCharge) {
  source->fail_after(0);
  EXPECT_THAT([&] { Block::make(account, 64); },
              fails_with(ErrorCode::kOutOfMemory, R"(allocator "mine" cannot supply 64 B)"));
  EXPECT_EQ(account->live_bytes(), 0U);
  EXPECT_TRUE(Block::make(account, 64));
}

TEST_F(CustomAllocator, OnceClosedItRefusesNewBlocksAndGoesWithItsLast) {
  BufferRef block = Block::make(account, 64);
  allocator->close();
  EXPECT_TRUE(allocator->is_closed());
  EXPECT_THAT([&] { Block::make(account, 64); }, fails_with(ErrorCode::kClosed, R"(allocator "mine")"));

  const std::weak_ptr<MemorySource> watched = source;
  source.reset();
  allocator.reset();
  account.reset();
  EXPECT_FALSE(watched.expired());
  std::memset(block->data(), 1, 64);
  block = {};
  EXPECT_TRUE(watched.expired());
}

/// Hands out one fixed address.
class OddSource final : public MemorySource {
 public:
  explicit OddSource(size_t offset) : offset_(offset) {}
  void* allocate(size_t bytes) noexcept override {
    outstanding += bytes;
    return storage_.data() + offset_;
  }
  void deallocate(void* /*block*/, size_t bytes) noexcept override { outstanding -= bytes; }
  size_t round_up(size_t /*bytes*/) const noexcept override { return 512; }

  size_t outstanding = 0;

 private:
  alignas(kBlockAlignment) std::array<std::byte, 1024> storage_{};
  size_t offset_;
};

TEST(Allocator, ChargesTheSourcesOwnRounding) {
  const auto source = std::make_shared<OddSource>(0);
  const AccountRef account = account_on(std::make_shared<Allocator>("odd", source));
  const BufferRef block = Block::make(account, 1);
  EXPECT_EQ(source->outstanding, 512U);
  EXPECT_EQ(account->live_bytes(), 512 + Block::kOverhead);
  EXPECT_EQ(account->allocator()->block_size(1000), 1024U) << "a source can't round down";
}

TEST(Allocator, HandsBackAMisalignedBlock) {
  const auto source = std::make_shared<OddSource>(8);
  const AccountRef account = account_on(std::make_shared<Allocator>("odd", source));
  EXPECT_THAT([&] { Block::make(account, 1); }, fails_with(ErrorCode::kInvalidArgument, "not aligned"));
  EXPECT_EQ(source->outstanding, 0U);
  EXPECT_EQ(account->live_bytes(), 0U);
}

TEST(Allocator, NeedsASource) {
  EXPECT_THAT([] { Allocator("empty", nullptr); }, fails_with(ErrorCode::kInvalidArgument, "memory source"));
}

TEST(Allocator, ClosingTheDefaultOneDoesNothing) {
  Allocator::system()->close();
  EXPECT_TRUE(Allocator::system()->is_default());
  EXPECT_FALSE(Allocator::system()->is_closed());
  EXPECT_TRUE(Block::make(new_account(nullptr, "root"), 1));
}

class ReservedPool : public testing::Test {
 protected:
  static constexpr size_t kBytes = 16 << 10;
  static constexpr size_t kCharged = kBytes + Block::kOverhead;

  const AccountRef root = new_account(nullptr, "root", kCharged);
  std::shared_ptr<Allocator> pool = Allocator::reserve(root, "pool", kBytes);
  AccountRef user = account_on(pool, root);
};

TEST_F(ReservedPool, IsPaidForOnceAndServesAFullTree) {
  EXPECT_EQ(root->live_bytes(), kCharged);
  const BufferRef block = Block::make(user, 1024);
  EXPECT_EQ(root->live_bytes(), kCharged);
  EXPECT_EQ(user->live_bytes(), 1024 + Block::kOverhead);
  EXPECT_EQ(pool->statistics().cached_bytes, kBytes - 1024);
}

TEST_F(ReservedPool, IsRefusedWhole) {
  EXPECT_THAT([&] { Allocator::reserve(root, "more", 1); },
              fails_with(ErrorCode::kMemoryLimit, "pool \"more\""));
  EXPECT_THAT([&] { Allocator::reserve(root, "none", 0); }, fails_with(ErrorCode::kInvalidArgument));
  EXPECT_EQ(root->live_bytes(), kCharged);
}

TEST_F(ReservedPool, RunsOutAndRecovers) {
  std::vector<BufferRef> blocks;
  for (int i = 0; i < 4; ++i) blocks.push_back(Block::make(user, kBytes / 4));
  EXPECT_THAT([&] { Block::make(user, 1); }, fails_with(ErrorCode::kOutOfMemory, "16.0 KiB in use"));
  for (const int i : {0, 2, 3, 1}) blocks[i] = {};
  EXPECT_TRUE(Block::make(user, kBytes));
}

TEST_F(ReservedPool, StaysChargedUntilItsLastBlockGoes) {
  BufferRef block = Block::make(user, 64);
  pool->close();
  pool.reset();
  user.reset();
  EXPECT_EQ(root->live_bytes(), kCharged);
  EXPECT_THAT(root->dump(), testing::HasSubstr("(closed, still in use)"));
  block = {};
  EXPECT_EQ(root->live_bytes(), 0U);
}

TEST_F(ReservedPool, RacingThreadsGetBlocksThatDoNotOverlap) {
  race(4, [&](int thread) {
    std::mt19937 random(thread);
    for (int round = 0; round < 3000; ++round) {
      const BufferRef block = Block::make(user, 1 + random() % 1024);
      const std::span bytes(block->data(), block->size());
      std::memset(bytes.data(), thread, bytes.size());
      if (round % 16 == 0) std::this_thread::yield();
      ASSERT_EQ(bytes.front(), std::byte(thread));
      ASSERT_EQ(bytes.back(), std::byte(thread));
    }
  });
  EXPECT_EQ(pool->statistics().cached_bytes, kBytes);
}

TEST(FreeRanges, TakesTheSmallestHoleThatFitsAndMergesNeighbours) {
  constexpr size_t kCapacity = 200;
  FreeRanges ranges(kCapacity);
  std::string map(kCapacity, '.');
  std::vector<std::pair<size_t, size_t>> taken;
  std::mt19937 random(2);
  for (int step = 0; step < 5000; ++step) {
    if (!taken.empty() && random() % 5 < 2) {
      std::swap(taken[random() % taken.size()], taken.back());
      const auto [offset, bytes] = taken.back();
      taken.pop_back();
      ranges.give_back(offset, bytes);
      map.replace(offset, bytes, bytes, '.');
      continue;
    }
    const size_t bytes = 1 + random() % 30;
    size_t best = FreeRanges::kNone;
    size_t best_offset = FreeRanges::kNone;
    for (size_t start = map.find('.'); start < kCapacity;) {
      const size_t end = std::min(map.find('#', start), kCapacity);
      if (end - start >= bytes && end - start < best)
        std::tie(best, best_offset) = std::pair(end - start, start);
      start = map.find('.', end);
    }
    ASSERT_EQ(ranges.best_fit(bytes), best);
    ASSERT_EQ(ranges.take(bytes), best_offset);
    if (best == FreeRanges::kNone) continue;
    map.replace(best_offset, bytes, bytes, '#');
    taken.emplace_back(best_offset, bytes);
  }
  for (const auto& [offset, bytes] : taken) ranges.give_back(offset, bytes);
  EXPECT_TRUE(ranges.is_unused());
  EXPECT_EQ(ranges.take(kCapacity), 0U);
}

}  // namespace
}  // namespace tenon::core
