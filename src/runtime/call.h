#pragma once

#include <span>
#include <vector>

#include "base/float_mode.h"
#include "runtime/environment.h"
#include "runtime/value_resource.h"

namespace tenon::core {

/// What every call that computes for a scope has in common: the floating-point mode, a share of the
/// environment's threads, and stopping when the scope is closed.
class Call {
 public:
  explicit Call(Scope& scope, ThreadPool* other_pool = nullptr)
      : scope_(scope),
        parallel_(other_pool != nullptr ? *other_pool : Environment::of(scope).pool(),
                  Cancellation(scope.account()->closed())) {}

  const Parallel& parallel() const { return parallel_; }

  /// Returns `work()`. If closing the scope cancelled it, says so.
  template <typename Work>
  auto run(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) scope_.require_open();
      throw;
    }
  }

 private:
  const StandardFloatMode float_mode_;
  Scope& scope_;
  const Parallel parallel_;
};

/// Gives all of the values to the scope, or none. They must be owned by its account.
std::vector<Pin<ValueResource>> deliver(Scope& scope, std::vector<Value> values);

}  // namespace tenon::core
