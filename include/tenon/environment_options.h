#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tenon/memory_source.h"

namespace tenon {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError, kOff };

/// Something that happened in an environment. Events go to its listener and nowhere else.
struct Event {
  enum class Kind : std::uint8_t { kLoad, kRun, kRefusal };

  Kind kind;
  std::string_view subject;  ///< The model's name, or for a refusal the scope's. Valid during the call.
  std::chrono::nanoseconds duration{};
  std::size_t bytes = 0;  ///< What a loaded model holds, or what was refused.
};

struct EnvironmentOptions {
  std::string name = "env";

  /// Environments without a limit of their own share the process-wide default (see docs/memory.md).
  std::size_t memory_limit = kNoLimit;

  /// Threads that work on a run, its caller included. 0 follows the CPU quota and affinity.
  int threads = 0;

  /// Null for the default allocator.
  std::shared_ptr<MemorySource> memory_source;

  LogLevel log_level = LogLevel::kWarning;

  /// Called on the thread of the call that logs. Without one, lines go to standard error.
  std::function<void(LogLevel, std::string_view)> log_sink;

  /// Whether events are passed to `on_event`, on the thread of the call that they describe.
  bool telemetry = true;
  std::function<void(const Event&)> on_event;
};

}  // namespace tenon
