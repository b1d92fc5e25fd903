#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tenon/error.h"

namespace tenon::test {

/// Matches a callable that throws an Error with this code and with `text` in its message:
///   EXPECT_THAT([&] { scope->require_open(); }, fails_with(ErrorCode::kClosed, "is closed"));
inline auto fails_with(ErrorCode code, const std::string& text = "") {
  return testing::Throws<Error>(testing::AllOf(testing::Property("code", &Error::code, code),
                                               testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace tenon::test
