#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "runtime/environment.h"
#include "runtime/value_resource.h"

namespace tenon::test {

/// A fixture with an open environment. The test fails if closing that leaves a byte behind.
class EnvironmentTest : public testing::Test {
 protected:
  explicit EnvironmentTest(const EnvironmentOptions& options = {.threads = 2})
      : root_(core::Environment::open(options)) {}

  // The destructor, unlike TearDown, runs after a derived fixture has dropped its pins.
  ~EnvironmentTest() override {
    const core::AccountRef root_account = account();
    core::close(root_->handle());
    root_ = {};
    EXPECT_EQ(root_account->live_bytes(), 0U) << root_account->dump();
  }

  core::Scope& root() const { return *root_; }
  const core::AccountRef& account() const { return root_->account(); }
  core::ThreadPool& pool() const { return core::Environment::of(*root_).pool(); }

  /// A tensor of any type but bool that `scope` owns.
  template <typename T>
  static core::Pin<core::ValueResource> make_tensor(core::Scope& scope, const core::Shape& shape,
                                                    const std::vector<T>& elements) {
    return core::ValueResource::adopt(scope, core::Tensor::copy_of<T>(scope.account(), shape, elements));
  }

  template <typename T>
  static std::vector<T> elements_of(const core::ValueResource& resource) {
    const std::span<const T> elements = resource.value().tensor().elements<T>();
    return {elements.begin(), elements.end()};
  }

 private:
  core::Pin<core::Scope> root_;
};

}  // namespace tenon::test
