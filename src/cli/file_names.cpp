#include "cli/file_names.h"

#include <set>

#include "base/text.h"

namespace tenon::cli {
namespace {

/// File systems allow 255 bytes. The rest is for a number, the extension and a partial file's marks.
constexpr std::size_t kLongestStem = 200;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

std::string made_safe(const std::string& name) {
  std::string stem;
  for (const char c : name) {
    if ((c & 0xC0) == 0x80) continue;  // the rest of a UTF-8 character, which already has its "_"
    const bool is_plain = is_upper(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    stem += is_plain || (!stem.empty() && (c == '.' || c == '-')) ? c : '_';
  }
  return stem.empty() ? "_" : stem.substr(0, kLongestStem);
}

std::string lower_case(std::string stem) {
  for (char& c : stem) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return stem;
}

}  // namespace

std::map<std::string, std::string> file_stems(const std::vector<Port>& outputs) {
  std::map<std::string, std::string> stems;
  std::set<std::string> taken;
  const auto claim = [&](const std::string& name, const std::string& stem) {
    if (taken.insert(lower_case(stem)).second) stems.emplace(name, stem);
  };
  for (const Port& port : outputs) {
    if (made_safe(port.name) == port.name) claim(port.name, port.name);
  }
  std::map<std::string, int> attempts;
  for (const Port& port : outputs) {
    const std::string base = made_safe(port.name);
    while (!stems.contains(port.name)) {
      const int attempt = ++attempts[base];
      claim(port.name, attempt == 1 ? base : core::text("{}-{}", base, attempt));
    }
  }
  return stems;
}

}  // namespace tenon::cli
