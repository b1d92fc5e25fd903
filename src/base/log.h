#pragma once

#include <functional>
#include <string_view>

#include "base/text.h"
#include "tenon/environment_options.h"

namespace tenon::core {

/// An environment's log lines and events. Both stay in the process, and a sink that throws loses only
/// its own line.
class Log {
 public:
  explicit Log(const EnvironmentOptions& options);

  template <typename... Args>
  void write(LogLevel level, Pattern<sizeof...(Args)> pattern, const Args&... args) const {
    if (level >= level_) write_line(level, text(pattern, args...));
  }

  bool wants_events() const { return static_cast<bool>(on_event_); }
  void report(const Event& event) const noexcept;

 private:
  void write_line(LogLevel level, std::string_view line) const noexcept;

  LogLevel level_;
  std::function<void(LogLevel, std::string_view)> sink_;
  std::function<void(const Event&)> on_event_;
};

}  // namespace tenon::core
