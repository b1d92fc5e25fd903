#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/byte_source.h"
#include "formats/external_data.h"
#include "runtime/bound_inputs.h"
#include "tenon/model_info.h"
#include "tenon/precision.h"

namespace tenon::core {

class Parallel;
class Program;
class ThreadPool;
class WorkspacePool;

struct LoadOptions {
  /// For dumps, logs and errors. For a path the default is the file's name, and otherwise "model".
  std::string name;
  /// Where external data files are. For a path the default is the file's folder.
  std::optional<std::filesystem::path> data_folder;
  /// False runs the graph as it is written, without folding, fusion or packing.
  bool optimize = true;
  Precision precision = Precision::kFloat32;
  GivenWeights weights;
  /// The threads that load it. The default is the environment's.
  ThreadPool* pool = nullptr;
};

/// About what a copy of it takes.
size_t heap_bytes(const ModelInfo& info);

/// A loaded model: an immutable list of steps that any number of threads may run at once. It has an account
/// below its scope's, which pays for the weights and for the working space of all its runs. It runs on that
/// scope's device, whichever its inputs and outputs are on.
class Model final : public Resource {
 public:
  static constexpr ResourceKind kKind = ResourceKind::kModel;

  static Pin<Model> load(Scope& scope, const std::filesystem::path& file, LoadOptions options = {});
  static Pin<Model> load(Scope& scope, ByteSource& source, LoadOptions options = {});

  ~Model() override;

  const ModelInfo& info() const { return info_; }
  const AccountRef& account() const { return record().account(); }

  const Program& program() const { return *program_; }

  /// The steps in order, with no time in them yet.
  std::vector<StepProfile> new_profile() const;

  /// Returns the outputs named in `wanted`, in that order, or all of them if it is empty. They belong to
  /// `scope`; if the run throws there are none. Closing `scope` stops the run with kClosed. Each step's time
  /// is added to `profile`, which is empty or came from new_profile.
  std::vector<Pin<ValueResource>> run(Scope& scope, std::span<const NamedInput> inputs,
                                      std::span<const std::string_view> wanted = {},
                                      std::span<StepProfile> profile = {}) const;

  /// The same for a front that keeps its own values. `inputs` are in the model's order and known to fit;
  /// `outputs` are indices. The results share their blocks with nothing, and are charged to `results`.
  std::vector<Value> execute(std::span<const Value* const> inputs, std::span<const int> outputs,
                             const Parallel& parallel, const AccountRef& results,
                             std::span<StepProfile> profile = {}) const;

  /// Frees idle working space now, which otherwise happens within a second.
  void trim() const;

 private:
  static Pin<Model> load(Scope& scope, ByteSource& source, const std::filesystem::path& file,
                         const LoadOptions& options);

  Model(Scope& scope, const AccountRef& account);
  void compile(ByteSource& source, const ExternalData& external, const LoadOptions& options,
               const Parallel& parallel);
  void on_close() override { account()->mark_closed(); }

  ModelInfo info_;
  Charge info_charge_;
  std::unique_ptr<const Program> program_;
  std::unique_ptr<WorkspacePool> workspaces_;
};

}  // namespace tenon::core
