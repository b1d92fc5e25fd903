#pragma once

#include <gtest/gtest.h>

#include <array>

#include "memory/buffer.h"
#include "memory/scope.h"
#include "support/errors.h"
#include "support/threads.h"

namespace tenon::core {

using test::eventually;
using test::fails_with;
using test::race;

inline AccountRef new_account(const AccountRef& parent, std::string name, size_t limit = kNoLimit) {
  return std::make_shared<Account>(parent, Account::Options{.name = std::move(name), .limit = limit});
}

inline AccountRef account_on(std::shared_ptr<Allocator> allocator, const AccountRef& parent = nullptr) {
  return std::make_shared<Account>(parent,
                                   Account::Options{.name = "user", .allocator = std::move(allocator)});
}

/// The simplest resource that holds memory.
class Blob final : public Resource {
 public:
  static constexpr ResourceKind kKind = ResourceKind::kValue;

  Blob(Scope& owner, size_t bytes)
      : Resource(kKind, owner.tree(), owner.account()), block_(Block::make(owner.account(), bytes)) {}

  static Handle make(Scope& owner, size_t bytes = 1000) {
    return owner.adopt(std::make_unique<Blob>(owner, bytes))->handle();
  }

  void move_to(Scope& target) {
    const std::scoped_lock lock(move_mutex_);
    target.take_over(*this, std::array{&block_->as_block()->charge()});
  }

  std::byte* data() const { return block_->data(); }

 private:
  BufferRef block_;
  std::mutex move_mutex_;
};

/// Opens a root scope, and fails the test if closing it leaves a byte behind.
class RootScopeTest : public testing::Test {
 protected:
  ~RootScopeTest() override {
    close(root->handle());
    root = {};
    EXPECT_EQ(account->live_bytes(), 0U) << account->dump();
  }

  const AccountRef account = new_account(nullptr, "root");
  Pin<Scope> root = Scope::open_root(std::make_shared<ScopeTree>(), account);
};

}  // namespace tenon::core
