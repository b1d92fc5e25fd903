#include <CLI/CLI.hpp>
#include <iostream>

#include "base/error.h"
#include "cli/commands.h"
#include "runtime/environment.h"

namespace tenon::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

/// Takes one value each time it is given, so that it can't swallow the model's path.
void add_repeated(CLI::App& command, const char* names, std::vector<std::string>& values, const char* form,
                  const char* description) {
  command.add_option(names, values, description)->option_text(form)->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, const char* name, const char* description, Options& options) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("model", options.model, "The .onnx file")->type_name("FILE")->required();
  command.add_option("--memory-limit", options.memory_limit, "A hard limit, such as 512M")->type_name("SIZE");
  command.add_option("--device", options.device, "cpu, or a GPU such as cuda:0")->type_name("NAME");
  const std::map<std::string, Precision> precisions{
      {"fp32", Precision::kFloat32}, {"tf32", Precision::kTf32}, {"fp16", Precision::kFloat16}};
  command
      .add_option_function<std::string>(
          "--precision",
          [&options, precisions](const std::string& chosen) { options.precision = precisions.at(chosen); },
          "How far a GPU may round the operands of products")
      ->check(CLI::IsMember(precisions));
  command.add_flag("--no-optimize", options.no_optimize, "Keep the graph as it is written");
  command.add_flag("--json", options.json, "Print JSON");
  return command;
}

void add_run_options(CLI::App& command, Options& options) {
  add_repeated(command, "-i,--input", options.input_files, "NAME=FILE", "An input, from an .npy file");
  add_repeated(command, "--output", options.outputs, "NAME", "Return this output, and not all of them");
  command.add_option("--threads", options.threads, "By default, as many as there are CPUs to use")
      ->option_text("N")
      ->check(CLI::Range(1, core::ThreadPool::kMaxThreads));
  command.add_flag("--profile", options.profile, "Print the time per operator");
}

void add_bench_options(CLI::App& command, Options& options) {
  add_repeated(command, "--shape", options.shapes, "[NAME=]1x128", "The shape of one input, or of all");
  add_repeated(command, "--dim", options.dimensions, "NAME=SIZE", "The size of a named dimension");
  CLI::Option* const runs = command.add_option("--runs", options.runs, "Time exactly this many runs");
  runs->option_text("N")->check(CLI::Range(1, 100'000'000));
  command
      .add_option("--seconds", options.seconds,
                  core::text("Time runs for this long (default {})", options.seconds))
      ->option_text("S")
      ->check(CLI::Range(0.0, 86'400.0))
      ->excludes(runs);
  command
      .add_option("--warmup", options.warmup_runs,
                  core::text("Untimed runs first (default {})", options.warmup_runs))
      ->option_text("N")
      ->check(CLI::Range(0, 100'000'000));
}

template <typename Report>
void print(const Report& report, const Options& options) {
  std::cout << (options.json ? as_json(report) : as_text(report)) << std::flush;
  if (!std::cout) core::fail(ErrorCode::kIo, "cannot write to standard output");
}

int dispatch(int argc, char** argv) {
  Options options;
  CLI::App app("Inspects, runs and times ONNX models.", "tenon");
  app.set_version_flag("--version", core::text("tenon {}", core::version()));
  app.require_subcommand(1);

  add_command(app, "inspect", "Print a model's inputs, outputs, metadata, memory and steps", options)
      .callback([&] { print(inspect(options), options); });

  CLI::App& run_command = add_command(app, "run", "Run a model on .npy files", options);
  add_run_options(run_command, options);
  run_command.add_option("-o,--output-dir", options.output_folder, "Where to write <output>.npy")
      ->type_name("DIR")
      ->required();
  run_command.callback([&] { print(run(options), options); });

  CLI::App& bench_command = add_command(app, "bench", "Measure a model's latency and peak memory", options);
  add_run_options(bench_command, options);
  add_bench_options(bench_command, options);
  bench_command.callback([&] { print(bench(options), options); });

  app.add_subcommand("operators", "List the supported operators")->callback([] {
    std::cout << operator_table();
  });

  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    return tenon::cli::dispatch(argc, argv);
  } catch (...) {
    std::cerr << "tenon: " << tenon::core::current_error().what() << '\n';
    return tenon::cli::kFailure;
  }
}
