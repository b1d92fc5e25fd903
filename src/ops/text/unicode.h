#pragma once

#include <string>
#include <string_view>

#include "base/checked.h"

namespace tenon::core {

/// The bytes of the first character of a text that isn't empty. Throws if they are not UTF-8.
size_t first_character_size(std::string_view text);

/// Throws unless the text is UTF-8.
int64_t character_count(std::string_view text);

/// Maps each character on its own, the same in every locale. Throws unless the text is UTF-8.
void change_case(std::string_view text, bool to_upper, std::string& result);

}  // namespace tenon::core
