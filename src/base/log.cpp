#include "base/log.h"

#include <cstdio>

namespace tenon::core {

Log::Log(const EnvironmentOptions& options)
    : level_(options.log_level),
      sink_(options.log_sink),
      on_event_(options.telemetry ? options.on_event : nullptr) {}

void Log::write_line(LogLevel level, std::string_view line) const noexcept {
  if (!sink_) {
    std::fprintf(stderr, "tenon: %.*s\n", static_cast<int>(line.size()), line.data());
    return;
  }
  try {
    sink_(level, line);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a broken sink has nowhere to be reported
  }
}

void Log::report(const Event& event) const noexcept {
  try {
    if (on_event_) on_event_(event);
  } catch (...) {
    write_line(LogLevel::kError, "the event listener threw an exception");
  }
}

}  // namespace tenon::core
