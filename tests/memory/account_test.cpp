#include "memory/account.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "memory/fixtures.h"

namespace tenon::core {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

void move_charges(std::initializer_list<Charge*> charges, const AccountRef& target) {
  Charge::move_all(std::span(charges), target, [] {});
}

TEST(Account, CountsWhatIsBelowItAndKeepsItsPeak) {
  const AccountRef root = new_account(nullptr, "root");
  const AccountRef left = new_account(root, "left");
  const AccountRef right = new_account(root, "right");
  {
    Charge first(left, 100);
    const Charge second(right, 30);
    first.grow(20);
    first.shrink(70);
    EXPECT_EQ(left->live_bytes(), 50U);
    EXPECT_EQ(root->live_bytes(), 80U);
  }
  EXPECT_EQ(root->live_bytes(), 0U);
  EXPECT_EQ(left->peak_bytes(), 120U);
  EXPECT_EQ(right->peak_bytes(), 30U);
  EXPECT_EQ(root->peak_bytes(), 150U);
}

TEST(Account, MovedChargesAreReleasedOnce) {
  const AccountRef root = new_account(nullptr, "root");
  Charge kept(root, 1);
  kept = Charge(root, 10);
  EXPECT_EQ(root->live_bytes(), 10U);
  {
    const Charge taken(std::move(kept));
    EXPECT_EQ(root->live_bytes(), 10U);
  }
  EXPECT_EQ(root->live_bytes(), 0U);
}

TEST(Account, FillsToTheLimitAndNotAByteMore) {
  const AccountRef root = new_account(nullptr, "root", 1000);
  Charge charge(root, 1000);
  EXPECT_THAT([&] { charge.grow(1); },
              fails_with(ErrorCode::kMemoryLimit, R"(scope "root" needs 1 B more, but it has 0 B left)"));
  EXPECT_EQ(charge.bytes(), 1000U);
}

TEST(Account, ARefusalNamesBothAccountsAndChangesNothing) {
  const AccountRef root = new_account(nullptr, "env", 1000);
  const AccountRef request = new_account(root, "request");
  const Charge held(root, 600);
  EXPECT_THAT([&] { Charge(request, 500); },
              fails_with(ErrorCode::kMemoryLimit,
                         "scope \"request\" needs 500 B more, but \"env\" has 400 B left of its 1000 B\n"
                         "scope \"env\": 600 B live, 600 B peak, limit 1000 B\n"
                         "  scope \"request\": 0 B live, 0 B peak"));
  EXPECT_EQ(request->live_bytes(), 0U);
  EXPECT_EQ(request->peak_bytes(), 0U);
}

TEST(Account, ACountCannotWrapAround) {
  const AccountRef root = new_account(nullptr, "root");
  const Charge held(root, 2);
  EXPECT_THAT([&] { Charge(root, kNoLimit - 1); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_EQ(root->live_bytes(), 2U);
}

TEST(Account, ARefusalBelowReachesTheRootsListener) {
  std::vector<std::pair<std::string, size_t>> refusals;
  const auto log = std::make_shared<Log>(EnvironmentOptions{
      .on_event = [&](const Event& event) { refusals.emplace_back(event.subject, event.bytes); }});
  const auto root = std::make_shared<Account>(nullptr, Account::Options{.name = "r", .limit = 9, .log = log});
  EXPECT_THROW(Charge(new_account(root, "child"), 10), Error);
  EXPECT_THAT(refusals, testing::ElementsAre(testing::Pair("child", 10U)));
}

TEST(Account, RacingThreadsNeverHoldMoreThanTheLimit) {
  constexpr size_t kLimit = 10'000;
  const AccountRef root = new_account(nullptr, "root", kLimit);
  std::atomic<size_t> held{0};
  std::atomic<int> refusals{0};
  race(4, [&](int thread) {
    std::mt19937 random(thread);
    const AccountRef own = new_account(root, "own", kLimit / 2);
    for (int round = 0; round < 300; ++round) {
      Charge charge(new_account(own, "leaf"));
      try {
        for (;;) {
          const size_t bytes = 1 + random() % 900;
          charge.grow(bytes);
          EXPECT_LE(held += bytes, kLimit);
          if (bytes % 8 == 0) std::this_thread::yield();
        }
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kMemoryLimit);
        ++refusals;
      }
      EXPECT_EQ(own->live_bytes(), charge.bytes());
      held -= charge.bytes();
    }
    EXPECT_LE(own->peak_bytes(), kLimit / 2);
  });
  EXPECT_EQ(refusals, 4 * 300);
  EXPECT_EQ(root->live_bytes(), 0U);
  EXPECT_LE(root->peak_bytes(), kLimit);
}

TEST(Account, RequestsThatFitTogetherAreNeverRefused) {
  const AccountRef root = new_account(nullptr, "root", 400);
  race(4, [&](int /*thread*/) {
    const AccountRef own = new_account(root, "own");
    for (int round = 0; round < 20'000; ++round) ASSERT_NO_THROW(Charge(own, 100));
  });
}

TEST(Account, NestingIsBounded) {
  AccountRef deepest = new_account(nullptr, "root");
  for (int depth = 0; depth < Account::kMaxDepth; ++depth) deepest = new_account(deepest, "nested");
  EXPECT_THAT([&] { new_account(deepest, "more"); }, fails_with(ErrorCode::kInvalidArgument, "64 deep"));
}

TEST(AccountDump, ListsTheLargestFirstWithEscapedNames) {
  const AccountRef root = new_account(nullptr, "root");
  const AccountRef small = new_account(root, "two\nlines");
  const AccountRef large = new_account(root, "large", 4096);
  const AccountRef gone = new_account(root, "gone");
  const std::array charges{Charge(small, 10), Charge(large, 2048), Charge(gone, 20)};
  large->count_tensors(2);
  gone->mark_closed();
  EXPECT_EQ(root->dump(), R"(scope "root": 2.0 KiB live, 2.0 KiB peak
  scope "large": 2.0 KiB live, 2.0 KiB peak, limit 4.0 KiB, 2 tensors
  scope "gone": 20 B live, 20 B peak (closed, still in use)
  scope "two\nlines": 10 B live, 10 B peak)");
}

TEST(AccountDump, SumsUpALongList) {
  const AccountRef root = new_account(nullptr, "root");
  std::vector<Charge> charges;
  for (int i = 0; i < 1012; ++i) charges.emplace_back(new_account(root, "leak"), 1);
  EXPECT_THAT(root->dump(), EndsWith("and 1000 more: 1000 B live"));
}

TEST(AccountDump, StaysShortForAWideAndDeepTree) {
  std::vector<AccountRef> all{new_account(nullptr, "root")};
  for (size_t i = 0; i < 5000; ++i) all.push_back(new_account(all[i / 6], "node"));
  EXPECT_LT(std::ranges::count(all[0]->dump(), '\n'), 70);
}

TEST(AccountDump, IsSafeWhileTheTreeChanges) {
  const AccountRef root = new_account(nullptr, "root");
  race(3, [&](int thread) {
    for (int round = 0; round < 2000; ++round) {
      const Charge charge(new_account(new_account(root, "child"), "leaf"), 5);
      if (thread == 0) {
        ASSERT_THAT(root->dump(), HasSubstr(R"(    scope "leaf": 5 B live)"));
      }
    }
  });
}

TEST(ChargeMove, RechargesOnlyBelowTheCommonAncestor) {
  const AccountRef root = new_account(nullptr, "root", 100);
  const AccountRef from = new_account(root, "from");
  const AccountRef to = new_account(root, "to");
  const AccountRef leaf = new_account(to, "leaf");
  Charge charge(from, 100);
  const auto live = [&] {
    return std::array{root->live_bytes(), from->live_bytes(), to->live_bytes(), leaf->live_bytes()};
  };
  move_charges({&charge}, leaf);
  EXPECT_THAT(live(), testing::ElementsAre(100, 0, 100, 100));
  move_charges({&charge}, leaf);
  EXPECT_THAT(live(), testing::ElementsAre(100, 0, 100, 100));
  move_charges({&charge}, root);
  EXPECT_THAT(live(), testing::ElementsAre(100, 0, 0, 0));
  move_charges({&charge}, from);
  EXPECT_THAT(live(), testing::ElementsAre(100, 100, 0, 0));
}

TEST(ChargeMove, MovesNothingIfOneChargeIsRefused) {
  const AccountRef root = new_account(nullptr, "root");
  const AccountRef from = new_account(root, "from");
  const AccountRef to = new_account(root, "to", 100);
  Charge fits(from, 60);
  Charge too_much(from, 41);
  EXPECT_THAT([&] { move_charges({&fits, &too_much}, to); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_EQ(fits.account(), from);
  EXPECT_EQ(from->live_bytes(), 101U);
  EXPECT_EQ(to->live_bytes(), 0U);
  EXPECT_EQ(root->live_bytes(), 101U);
}

TEST(ChargeMove, MovesNothingIfTheCommitThrows) {
  const AccountRef root = new_account(nullptr, "root");
  const AccountRef to = new_account(root, "to");
  Charge charge(root, 60);
  EXPECT_THROW(Charge::move_all(std::array{&charge}, to, [] { fail(ErrorCode::kClosed, "no"); }), Error);
  EXPECT_EQ(charge.account(), root);
  EXPECT_EQ(to->live_bytes(), 0U);
  EXPECT_EQ(root->live_bytes(), 60U);
}

// The reference: an account counts a charge if it contains the charge's account and not its sponsor.
TEST(ChargeMove, RandomMovesAndSponsorsMatchARecount) {
  std::mt19937 random(1);
  std::vector<AccountRef> accounts{new_account(nullptr, "0")};
  std::vector<size_t> parents{0};
  for (size_t i = 1; i < 12; ++i) {
    parents.push_back(random() % i);
    accounts.push_back(new_account(accounts[parents.back()], "node", i % 3 == 0 ? 500 : kNoLimit));
  }
  const auto is_within = [&](size_t inner, size_t outer) {
    while (inner != outer && inner != 0) inner = parents[inner];
    return inner == outer;
  };
  struct Entry {
    Charge charge;
    size_t at = 0;
    std::optional<size_t> sponsor;
  };
  std::array<Entry, 8> entries;
  for (Entry& entry : entries) entry.charge = Charge(accounts[0]);
  for (int step = 0; step < 3000; ++step) {
    Entry& entry = entries[random() % entries.size()];
    const size_t target = random() % accounts.size();
    try {
      if (random() % 3 == 0) {
        const auto sponsor = random() % 2 == 0 ? std::optional(random() % accounts.size()) : std::nullopt;
        entry = {Charge(accounts[target], random() % 400, sponsor ? accounts[*sponsor] : nullptr), target,
                 sponsor};
      } else {
        move_charges({&entry.charge}, accounts[target]);
        entry.at = target;
      }
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kMemoryLimit);
    }
    for (size_t i = 0; i < accounts.size(); ++i) {
      size_t expected = 0;
      for (const Entry& e : entries) {
        if (is_within(e.at, i) && !(e.sponsor && is_within(*e.sponsor, i))) expected += e.charge.bytes();
      }
      ASSERT_EQ(accounts[i]->live_bytes(), expected) << "account " << i << " at step " << step;
      ASSERT_LE(expected, accounts[i]->limit());
    }
  }
}

}  // namespace
}  // namespace tenon::core
