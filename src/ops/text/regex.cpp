#include "ops/text/regex.h"

#include <array>
#include <new>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace tenon::core {
namespace {

/// Room for about 2,700 states at once.
constexpr int64_t kStateWords = 16 * 1024;

std::string message_of(int error) {
  std::array<PCRE2_UCHAR, 128> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

Regex::Regex(const std::string& pattern) : code_(nullptr, pcre2_code_free) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                    PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_AUTO_POSSESS,
                    &error, &offset, nullptr));
  if (!code_)
    fail(ErrorCode::kInvalidArgument, "cannot read the pattern {} at byte {}: {}", quote(pattern), offset,
         message_of(error));
}

Regex::Matcher::Matcher(RunContext& context)
    : data_(pcre2_match_data_create(1, nullptr), pcre2_match_data_free),
      states_(context.scratch<int>(kStateWords)),
      cancellation_(context.parallel().cancellation()) {
  if (!data_) throw std::bad_alloc();
}

std::optional<std::string_view> Regex::Matcher::find(const Regex& regex, std::string_view text, size_t start,
                                                     bool is_anchored) {
  cancellation_.check();
  const int result =
      pcre2_dfa_match(regex.code_.get(), reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()),
                      text.size(), start, PCRE2_NO_UTF_CHECK | (is_anchored ? PCRE2_ANCHORED : 0),
                      data_.get(), nullptr, states_.data(), states_.size());
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) fail(ErrorCode::kInvalidArgument, "cannot match {}: {}", quote(text), message_of(result));
  const PCRE2_SIZE* const bounds = pcre2_get_ovector_pointer(data_.get());
  return text.substr(bounds[0], bounds[1] - bounds[0]);
}

}  // namespace tenon::core
