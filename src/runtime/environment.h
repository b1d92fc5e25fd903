#pragma once

#include <memory>

#include "base/log.h"
#include "base/thread_pool.h"
#include "memory/scope.h"
#include "tenon/environment_options.h"

namespace tenon::core {

/// What a root scope adds to its tree: threads and a log. They stop when the last resource is freed.
class Environment final : public ScopeTree {
 public:
  /// Returns the root scope, which the caller must close.
  static Pin<Scope> open(const EnvironmentOptions& options);

  static Environment& of(const Resource& resource) { return static_cast<Environment&>(*resource.tree()); }

  Environment(int threads, std::shared_ptr<const Log> log) : log_(std::move(log)), pool_(threads) {}

  ThreadPool& pool() { return pool_; }
  const Log& log() const { return *log_; }

 private:
  std::shared_ptr<const Log> log_;
  ThreadPool pool_;
};

/// The SIMD instruction set in use: "avx512", "avx2", "neon" or "baseline".
const char* instruction_set_name();

/// Tenon's version, such as "0.1.0".
const char* version();

}  // namespace tenon::core
