#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "graph/run_context.h"

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;

namespace tenon::core {

/// A regular expression, read as RE2 reads it: over UTF-8, with ASCII classes, and with no back references.
/// It is matched without backtracking, so no pattern takes exponential time or overflows the stack.
class Regex {
 public:
  /// Throws kInvalidArgument for a bad pattern.
  explicit Regex(const std::string& pattern);

  /// What one thread matches with, for the length of a step.
  class Matcher {
   public:
    explicit Matcher(RunContext& context);

    /// The longest of the matches that start first, at `start` or later. The text must be UTF-8.
    std::optional<std::string_view> find(const Regex& regex, std::string_view text, size_t start,
                                         bool is_anchored = false);

   private:
    std::unique_ptr<pcre2_real_match_data_8, void (*)(pcre2_real_match_data_8*)> data_;
    std::span<int> states_;
    Cancellation cancellation_;
  };

 private:
  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
};

}  // namespace tenon::core
