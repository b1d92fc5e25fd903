#include "runtime/trace.h"

#include <nlohmann/json.hpp>

#include "formats/atomic_file.h"

namespace tenon::core {

void write_trace(std::span<const StepProfile> steps, std::int64_t runs, const std::filesystem::path& path) {
  AtomicFile file(path);
  const auto write = [&](std::string_view part) { file.write(std::as_bytes(std::span(part))); };
  const auto microseconds = [](std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; };
  write("[");
  std::int64_t start = 0;
  for (const StepProfile& step : steps) {
    const std::int64_t length = step.time.count() / runs;
    const nlohmann::json event{{"name", step.op_type},
                               {"ph", "X"},
                               {"pid", 1},
                               {"tid", 1},
                               {"ts", microseconds(start)},
                               {"dur", microseconds(length)},
                               {"args", {{"node", step.node}}}};
    write(&step == steps.data() ? "\n" : ",\n");
    write(event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    // A nanosecond apart, or rounding could make one step start inside the last.
    start += length + 1;
  }
  write("\n]\n");
  file.commit();
}

}  // namespace tenon::core
