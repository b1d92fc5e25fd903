#include "ops/text/unicode.h"

#include <utf8proc.h>
#include <array>

namespace tenon::core {
namespace {

size_t decode(std::string_view text, utf8proc_int32_t& character) {
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
  if (size <= 0) fail(ErrorCode::kInvalidArgument, "a string is not UTF-8 at {}", quote(text));
  return size;
}

}  // namespace

size_t first_character_size(std::string_view text) {
  utf8proc_int32_t character = 0;
  return decode(text, character);
}

int64_t character_count(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character_size(text));
  return count;
}

void change_case(std::string_view text, bool to_upper, std::string& result) {
  constexpr utf8proc_int32_t kSharpS = 0xDF;
  result.clear();
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    text.remove_prefix(decode(text, character));
    // Unicode gives this one no capital of a single character, but the library does.
    if (character != kSharpS)
      character = to_upper ? utf8proc_toupper(character) : utf8proc_tolower(character);
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(character, bytes.data()));
  }
}

}  // namespace tenon::core
