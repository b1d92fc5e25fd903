#pragma once

#include <string_view>

#include "base/text.h"
#include "tenon/error.h"

namespace tenon::core {

namespace detail {
[[noreturn]] void throw_error(ErrorCode code, const char* pattern, std::span<const TextArgument> arguments);
}

template <typename... Args>
[[noreturn, gnu::cold]] void fail(ErrorCode code, Pattern<sizeof...(Args)> pattern, const Args&... args) {
  const std::array<detail::TextArgument, sizeof...(Args)> erased{detail::TextArgument(args)...};
  detail::throw_error(code, pattern.text, erased);
}

/// Throws kInvalidArgument unless the condition holds. Arguments become text only then, so on a hot
/// path pass the values themselves and not strings made from them.
template <typename... Args>
void require(bool condition, Pattern<sizeof...(Args)> pattern, const Args&... args) {
  if (!condition) fail(ErrorCode::kInvalidArgument, pattern, args...);
}

/// Throws the same error with "<where>: " before its message.
[[noreturn]] void rethrow_within(const Error& error, std::string_view where);

/// Inside a catch block: the exception in flight as an Error. Fronts use it so that nothing else escapes.
Error current_error();

}  // namespace tenon::core
