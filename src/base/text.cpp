#include "base/text.h"

#define FMT_HEADER_ONLY
#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace tenon::core {

std::string quote(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  return fmt::format("{:?}{}", name.substr(0, kLongest), name.size() > kLongest ? "..." : "");
}

std::string escape(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, kPrefixes[prefix]);
}

std::size_t parse_bytes(std::string_view text) {
  double amount = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
  std::string_view unit(rest, end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  constexpr std::string_view kPrefixes = "KkMmGgTt";
  if (const std::size_t at = unit.empty() ? unit.npos : kPrefixes.find(unit[0]); at != unit.npos) {
    amount *= static_cast<double>(std::size_t{1} << (10 * (at / 2 + 1)));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  const bool valid = error == std::errc() && (unit.empty() || unit == "B" || unit == "b");
  require(valid && amount >= 1 && amount < 0x1p62, "{} is not a size; write one such as 512M or 2G",
          quote(text));
  return static_cast<std::size_t>(amount);
}

std::string format_list(std::span<const std::int64_t> values) {
  constexpr std::size_t kLongest = 32;
  const auto shown = values.first(std::min(values.size(), kLongest));
  return fmt::format("[{}{}]", fmt::join(shown, ", "), values.size() > kLongest ? ", ..." : "");
}

namespace detail {

std::string number_text(std::int64_t value) { return fmt::to_string(value); }
std::string number_text(std::uint64_t value) { return fmt::to_string(value); }
std::string number_text(double value) { return fmt::format("{:.7g}", value); }

std::string format_erased(const char* pattern, std::span<const TextArgument> arguments) {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const TextArgument& argument : arguments) store.push_back(argument.text());
  return fmt::vformat(pattern, store);
}

}  // namespace detail
}  // namespace tenon::core
