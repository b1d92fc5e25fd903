#include "memory/scope.h"

#include <algorithm>
#include <random>

#include "memory/fixtures.h"
#include "support/test_source.h"

namespace tenon::core {
namespace {

using testing::ElementsAre;
using Scopes = RootScopeTest;
using Attachments = RootScopeTest;
using Moves = RootScopeTest;

TEST_F(Scopes, CloseWhatIsBelowThemNewestFirst) {
  std::vector<int> order;
  const Pin<Scope> outer = root->new_child({"outer"});
  outer->attach([&] { order.push_back(1); });
  const Pin<Scope> inner = outer->new_child({"inner"});
  outer->attach([&] { order.push_back(2); });
  inner->attach([&] { order.push_back(3); });
  inner->attach([&] { order.push_back(4); });
  close(outer->handle());
  close(outer->handle());
  EXPECT_THAT(order, ElementsAre(2, 4, 3, 1));
}

TEST_F(Scopes, ReturnEveryByteInAnyOrderOfClosing) {
  const size_t before = account->live_bytes();
  std::array order{0, 1, 2, 3, 4};
  do {
    std::array<Handle, 5> handles{};
    {
      const Pin<Scope> outer = root->new_child({"outer"});
      const Pin<Scope> inner = outer->new_child({"inner"});
      handles = {outer->handle(), inner->handle(), Blob::make(*outer), Blob::make(*inner),
                 Blob::make(*inner)};
    }
    for (const int index : order) close(handles[index]);
    ASSERT_EQ(account->live_bytes(), before);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Scopes, AClosedOneTakesNothingNew) {
  const Pin<Scope> scope = root->new_child({"request"});
  close(scope->handle());
  const size_t before = account->live_bytes();
  const auto is_refused = fails_with(ErrorCode::kClosed, R"(scope "request" is closed)");
  EXPECT_THAT([&] { Blob::make(*scope); }, is_refused);
  EXPECT_THAT([&] { scope->new_child({"late"}); }, is_refused);
  EXPECT_EQ(account->live_bytes(), before);
}

TEST_F(Scopes, LeakingEmptyOnesStopsAtTheLimitWithTheDump) {
  const Pin<Scope> bounded = root->new_child({.name = "bounded", .limit = 64 << 10});
  const auto leak = [&] {
    for (int i = 0; i < 1000; ++i) bounded->new_child({"forgotten"});
  };
  EXPECT_THAT(leak, fails_with(ErrorCode::kMemoryLimit, "\n  scope \"forgotten\": "));
}

TEST_F(Scopes, InheritTheAllocatorTheyAreGiven) {
  const auto source = std::make_shared<test::TestSource>();
  const auto allocator = AllocatorResource::make(*root, std::make_shared<Allocator>("mine", source));
  const Pin<Scope> inner = root->new_child({.allocator = allocator->handle()})->new_child({"inner"});
  Blob::make(*inner, 64);
  Blob::make(*root, 64);
  EXPECT_EQ(source->bytes, 64U);
  close(allocator->handle());
  EXPECT_THAT([&] { Blob::make(*inner); }, fails_with(ErrorCode::kClosed, R"(allocator "mine" is closed)"));
  EXPECT_THAT([&] { root->new_child({.allocator = allocator->handle()}); }, fails_with(ErrorCode::kClosed));
}

TEST_F(Scopes, RefuseAnAllocatorOfAnotherEnvironment) {
  const Pin<Scope> other = Scope::open_root(std::make_shared<ScopeTree>(), new_account(nullptr, "other"));
  const Handle foreign = AllocatorResource::make(*other, Allocator::system())->handle();
  EXPECT_THAT([&] { root->new_child({.allocator = foreign}); },
              fails_with(ErrorCode::kInvalidArgument, "another environment"));
  close(other->handle());
}

TEST_F(Scopes, NothingMadeWhileAnAncestorClosesSurvivesIt) {
  const size_t before = account->live_bytes();
  for (int round = 0; round < 200; ++round) {
    const Handle outer = root->new_child({"outer"})->handle();
    const Handle inner = pin<Scope>(outer)->new_child({"inner"})->handle();
    std::atomic<int> made{0};
    race(3, [&](int thread) {
      try {
        for (;;) {
          Blob::make(*pin<Scope>(inner)->new_child({"leaf"}), 8);
          if (++made == 1 + round % 20) close(thread == 0 ? inner : outer);
        }
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kClosed);
        close(outer);
      }
    });
    ASSERT_EQ(account->live_bytes(), before) << account->dump();
  }
}

TEST_F(Attachments, OneFailureDoesNotStopTheRestAndTheFirstIsThrown) {
  const Pin<Scope> scope = root->new_child({"request"});
  const Handle oldest = Blob::make(*scope);
  scope->attach([] { throw std::logic_error("second"); });
  scope->new_child({"inner"})->attach([] { throw std::logic_error("first"); });
  EXPECT_THAT([&] { close(scope->handle()); }, testing::ThrowsMessage<std::logic_error>("first"));
  EXPECT_FALSE(HandleTable::is_open(oldest));
}

TEST_F(Attachments, RunOnTheClosingThreadAndMayCallBackIn) {
  const Pin<Scope> scope = root->new_child({"request"});
  std::thread::id ran_on;
  scope->attach([&] {
    ran_on = std::this_thread::get_id();
    close(scope->handle());
    close(Blob::make(*root));
    close(root->handle());
  });
  close(scope->handle());
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  EXPECT_FALSE(HandleTable::is_open(root->handle()));
}

TEST_F(Attachments, ADetachedOneIsDroppedWithoutRunning) {
  auto runs = std::make_shared<int>(0);
  const Handle attachment = root->attach([runs] { ++*runs; });
  EXPECT_TRUE(Scope::detach(attachment));
  EXPECT_FALSE(Scope::detach(attachment));
  close(root->handle());
  EXPECT_EQ(*runs, 0);
  EXPECT_EQ(runs.use_count(), 1);
}

TEST_F(Attachments, OneThatIsRefusedDoesNotRun) {
  int runs = 0;
  const Pin<Scope> full = root->new_child({.name = "full", .limit = 600});
  EXPECT_THAT([&] { full->attach([&] { ++runs; }); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_THAT([&] { root->attach(nullptr); }, fails_with(ErrorCode::kInvalidArgument));
  close(root->handle());
  EXPECT_THAT([&] { root->attach([&] { ++runs; }); }, fails_with(ErrorCode::kClosed));
  EXPECT_EQ(runs, 0);
}

TEST_F(Attachments, EachIsEitherRunOrDetachedOnceInARace) {
  for (int round = 0; round < 50; ++round) {
    const Pin<Scope> scope = root->new_child({"request"});
    std::array<std::atomic<int>, 100> endings{};
    std::vector<Handle> handles;
    for (auto& ending : endings) handles.push_back(scope->attach([&ending] { ++ending; }));
    race(3, [&](int thread) {
      if (thread == 0) close(scope->handle());
      for (size_t i = 0; i < handles.size(); ++i) {
        if (thread == 1) close(handles[i]);
        if (thread == 2 && Scope::detach(handles[i])) ++endings[i];
      }
    });
    for (const auto& ending : endings) ASSERT_EQ(ending, 1);
  }
}

TEST_F(Moves, AMovedResourceOutlivesItsFirstScopeAndGoesWithItsNew) {
  const Pin<Scope> from = root->new_child({"from"});
  const Pin<Scope> to = root->new_child({"to"});
  const size_t empty = from->account()->live_bytes();
  const Handle blob = Blob::make(*from);
  const size_t total = account->live_bytes();
  pin<Blob>(blob)->move_to(*to);
  EXPECT_EQ(from->account()->live_bytes(), empty);
  EXPECT_EQ(account->peak_bytes(), total);
  close(from->handle());
  EXPECT_TRUE(HandleTable::is_open(blob));
  close(to->handle());
  EXPECT_FALSE(HandleTable::is_open(blob));
}

TEST_F(Moves, ARefusedOneLeavesTheOwnerAndTheCounts) {
  const Pin<Scope> from = root->new_child({"from"});
  const Pin<Scope> small = root->new_child({.name = "small", .limit = 2000});
  const Pin<Scope> closed = root->new_child({"closed"});
  close(closed->handle());
  const Pin<Blob> blob = pin<Blob>(Blob::make(*from, 1000));
  const auto counts = [&] {
    return std::array{from->account()->live_bytes(), small->account()->live_bytes(),
                      closed->account()->live_bytes(), account->live_bytes()};
  };
  const auto before = counts();
  EXPECT_THAT([&] { blob->move_to(*small); }, fails_with(ErrorCode::kMemoryLimit));
  EXPECT_THAT([&] { blob->move_to(*closed); }, fails_with(ErrorCode::kClosed, R"(scope "closed")"));
  EXPECT_EQ(counts(), before);
  close(from->handle());
  EXPECT_THAT([&] { blob->move_to(*root); }, fails_with(ErrorCode::kClosed, "tensor"));
}

TEST_F(Moves, ASlotKeepsOnlyItsNewest) {
  const Pin<Scope> slot = root->new_child({.name = "state", .is_slot = true});
  Handle previous = Blob::make(*root);
  pin<Blob>(previous)->move_to(*slot);
  const size_t holding_one = account->live_bytes();
  for (int step = 0; step < 10; ++step) {
    const Handle next = Blob::make(*root);
    pin<Blob>(next)->move_to(*slot);
    pin<Blob>(next)->move_to(*slot);
    ASSERT_FALSE(HandleTable::is_open(std::exchange(previous, next)));
    ASSERT_TRUE(HandleTable::is_open(next));
    ASSERT_EQ(account->live_bytes(), holding_one);
  }
}

TEST_F(Moves, ASlotThatRefusesKeepsWhatItHad) {
  const Pin<Scope> slot = root->new_child({.name = "state", .limit = 4000, .is_slot = true});
  const Handle held = Blob::make(*root);
  pin<Blob>(held)->move_to(*slot);
  EXPECT_THAT([&] { pin<Blob>(Blob::make(*root, 5000))->move_to(*slot); },
              fails_with(ErrorCode::kMemoryLimit, R"(slot "state")"));
  EXPECT_TRUE(HandleTable::is_open(held));
}

TEST_F(Moves, RaceClosesWithoutLosingAByte) {
  const size_t before = account->live_bytes();
  std::array<std::atomic<Handle>, 4> scopes{};
  std::array<std::atomic<Handle>, 4> blobs{};
  std::atomic<int> moved{0};
  race(4, [&](int thread) {
    std::mt19937 random(thread);
    for (int step = 0; step < 4000; ++step) {
      std::atomic<Handle>& scope = scopes[random() % scopes.size()];
      std::atomic<Handle>& blob = blobs[random() % blobs.size()];
      try {
        if (const auto action = random() % 16; action == 0) {
          close(scope.exchange(root->new_child({.limit = 8000, .is_slot = step % 2 == 0})->handle()));
        } else if (action < 8) {
          close(blob.exchange(Blob::make(*root)));
        } else {
          pin<Blob>(blob)->move_to(*pin<Scope>(scope));
          ++moved;
        }
      } catch (const Error& error) {
        ASSERT_THAT(error.code(), testing::AnyOf(ErrorCode::kClosed, ErrorCode::kMemoryLimit));
      }
    }
  });
  for (const auto& handle : scopes) close(handle);
  for (const auto& handle : blobs) close(handle);
  EXPECT_GT(moved, 1000);
  EXPECT_EQ(account->live_bytes(), before);
}

}  // namespace
}  // namespace tenon::core
