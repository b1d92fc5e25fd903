#pragma once

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/paths.h"
#include "tenon/tenon.h"

namespace tenon {

using test::fails_with;
using test::test_model;
using testing::ElementsAre;

inline auto invalid(const std::string& text) { return fails_with(ErrorCode::kInvalidArgument, text); }
inline auto closed(const std::string& text) { return fails_with(ErrorCode::kClosed, text); }

/// Fails the test if, once the test's own objects have gone, the environment holds more than it began with.
class ApiTest : public testing::Test {
 protected:
  ~ApiTest() override {
    if (env.is_closed()) return;
    EXPECT_EQ(env.live_bytes(), empty_bytes) << env.dump();
  }

  Environment env{{.threads = 2}};
  const std::size_t empty_bytes = env.live_bytes();
};

}  // namespace tenon
