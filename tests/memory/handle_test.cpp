#include "memory/handle.h"

#include <cstring>
#include <random>
#include <set>

#include "memory/fixtures.h"

namespace tenon::core {
namespace {

using Handles = RootScopeTest;

TEST_F(Handles, APinKeepsAClosedResourcesMemoryUntilItIsDropped) {
  const size_t before = account->live_bytes();
  const Handle handle = Blob::make(*root);
  Pin<Blob> first = pin<Blob>(handle);
  Pin<Blob> second = pin<Blob>(handle);
  close(handle);
  EXPECT_FALSE(HandleTable::is_open(handle));
  EXPECT_THAT([&] { pin<Blob>(handle); }, fails_with(ErrorCode::kClosed));
  first = {};
  std::memset(second->data(), 1, 1000);
  EXPECT_GT(account->live_bytes(), before + 1000);
  second = {};
  EXPECT_EQ(account->live_bytes(), before);
}

TEST_F(Handles, AStaleOneNeverNamesItsSlotsNextResource) {
  std::set<Handle> stale;
  for (int round = 0; round < 100; ++round) {
    const Handle fresh = Blob::make(*root);
    for (const Handle old : stale) {
      ASSERT_FALSE(try_pin<Blob>(old));
      close(old);
    }
    ASSERT_TRUE(HandleTable::is_open(fresh));
    close(fresh);
    ASSERT_TRUE(stale.insert(fresh).second);
  }
}

TEST_F(Handles, OneOfAnotherKindDoesNotPin) {
  const Handle blob = Blob::make(*root);
  EXPECT_FALSE(try_pin<Scope>(blob));
  EXPECT_FALSE(try_pin<AllocatorResource>(blob));
  EXPECT_FALSE(try_pin<Blob>(root->handle()));
  EXPECT_FALSE(Scope::detach(blob));
  EXPECT_TRUE(HandleTable::is_open(blob));
}

TEST_F(Handles, ForgedOnesCountAsClosed) {
  const Handle real = Blob::make(*root);
  std::vector<uint64_t> forged{0, ~uint64_t{0}};
  for (int bit = 0; bit < 64; ++bit) forged.push_back(static_cast<uint64_t>(real) ^ uint64_t{1} << bit);
  for (uint64_t small = 1; small < 5000; ++small) forged.push_back(small);
  std::mt19937_64 random(3);
  for (int i = 0; i < 10'000; ++i) forged.push_back(random());
  for (const uint64_t bits : forged) {
    const auto handle = static_cast<Handle>(bits);
    ASSERT_FALSE(HandleTable::is_open(handle)) << bits;
    ASSERT_FALSE(try_pin<Blob>(handle));
    ASSERT_FALSE(try_pin<Scope>(handle));
    close(handle);
  }
  EXPECT_TRUE(HandleTable::is_open(real));
}

TEST_F(Handles, TheTableGrowsPastOnePage) {
  std::vector<Handle> handles(10'000);
  for (Handle& handle : handles) handle = Blob::make(*root, 1);
  for (const Handle handle : handles) ASSERT_EQ(pin<Blob>(handle)->handle(), handle);
}

TEST_F(Handles, PinsRaceClosesAndTheReuseOfSlots) {
  const size_t before = account->live_bytes();
  std::array<std::atomic<Handle>, 4> shared{};
  race(4, [&](int thread) {
    std::mt19937 random(thread);
    for (int round = 0; round < 20'000; ++round) {
      std::atomic<Handle>& cell = shared[random() % shared.size()];
      const Handle handle = cell.load();
      if (round % 4 == 0) {
        close(cell.exchange(Blob::make(*root, 8)));
      } else if (round % 16 == 1) {
        close(handle);
      } else if (const Pin<Blob> blob = try_pin<Blob>(handle)) {
        ASSERT_EQ(blob->handle(), handle);
        blob->data()[thread] = std::byte{1};
      }
    }
  });
  for (const auto& cell : shared) close(cell.load());
  EXPECT_EQ(account->live_bytes(), before);
}

}  // namespace
}  // namespace tenon::core
