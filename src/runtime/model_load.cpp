#include "formats/onnx_import.h"
#include "offload/placement.h"
#include "ops/registry.h"
#include "passes/passes.h"
#include "runtime/call.h"
#include "runtime/model.h"
#include "runtime/program.h"
#include "runtime/workspace_pool.h"

namespace tenon::core {

namespace {

constexpr size_t kEntryBytes = 128;

void add_operators(const OnnxGraph& graph, std::set<std::string>& types, Charge& charge) {
  for (const OnnxNode& node : graph.nodes) {
    if (types.insert(node.op_type).second) charge.grow(kEntryBytes + node.op_type.size());
    for (const OnnxAttribute& attribute : node.attributes) {
      if (attribute.graph) add_operators(*attribute.graph, types, charge);
    }
  }
}

}  // namespace

size_t heap_bytes(const ModelInfo& info) {
  size_t bytes = info.producer.size() + info.producer_version.size() + info.graph_name.size() +
                 info.graph_description.size() + info.domain.size() + info.description.size();
  for (const auto& [key, value] : info.metadata) bytes += kEntryBytes + key.size() + value.size();
  for (const auto& opset : info.opsets) bytes += kEntryBytes + opset.first.size();
  for (const auto* ports : {&info.inputs, &info.outputs}) {
    for (const Port& port : *ports) {
      bytes += sizeof(Port) + port.name.size();
      if (!port.shape) continue;
      for (const Dimension& dimension : *port.shape) bytes += sizeof(Dimension) + dimension.name.size();
    }
  }
  return bytes;
}

Model::Model(Scope& scope, const AccountRef& account, const RunLimits& limits)
    : Resource(kKind, scope.tree(), account, sizeof(Model) + account->name().size()),
      info_charge_(account),
      workspaces_(std::make_unique<WorkspacePool>(account)),
      gate_(limits, *account) {}

Model::~Model() = default;

Pin<Model> Model::load(Scope& scope, const std::filesystem::path& file, LoadOptions options) {
  if (options.name.empty()) options.name = file.filename().native();
  if (!options.data_folder) options.data_folder = file.parent_path();
  FileBytes source(file);
  return load(scope, source, file, options);
}

Pin<Model> Model::load(Scope& scope, ByteSource& source, LoadOptions options) {
  if (options.name.empty()) options.name = "model";
  return load(scope, source, {}, options);
}

Pin<Model> Model::load(Scope& scope, ByteSource& source, const std::filesystem::path& file,
                       const LoadOptions& options) {
  const Clock::time_point start = Clock::now();
  const auto account =
      std::make_shared<Account>(scope.account(), Account::Options{.noun = "model", .name = options.name});
  std::unique_ptr<Model> model(new Model(scope, account, options.limits));
  const Call call(scope, options.pool);
  try {
    model->compile(source, file, options, call.parallel());
  } catch (const Error& error) {
    // What would be a caller's mistake in a run is the file's fault here.
    const ErrorCode code =
        error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code();
    fail(code, "cannot load {}: {}", quote(options.name), error.what());
  }
  Pin<Model> loaded = scope.adopt(std::move(model));

  const Log& log = Environment::of(scope).log();
  const Clock::duration duration = Clock::now() - start;
  log.write(LogLevel::kInfo, "loaded {} in {} ms; it holds {}", account->title(),
            std::chrono::duration_cast<std::chrono::milliseconds>(duration).count(),
            format_bytes(account->live_bytes()));
  log.report({Event::Kind::kLoad, account->name(), duration, account->live_bytes()});
  return loaded;
}

void Model::compile(ByteSource& source, const std::filesystem::path& path, const LoadOptions& options,
                    const Parallel& parallel) {
  std::unique_ptr<Graph> graph;
  {
    // The file goes before any pass runs, so that the graph alone holds the raw weights.
    OnnxFile file = read_onnx_file(source, options.external_data(path), account());
    add_operators(file.graph, operators_, info_charge_);
    for (const OnnxFunction& function : file.functions)
      add_operators(function.body, operators_, info_charge_);
    graph = import_graph(file, operator_registry(), account());
    info_charge_.grow(heap_bytes(file.info));
    info_ = std::move(file.info);
  }
  if (options.optimize) {
    if (account()->accelerator() == nullptr) keep_quantized(*graph);
    simplify(*graph, parallel);
    fuse(*graph);
  } else {
    lower(*graph);
  }
  if (account()->accelerator() != nullptr) {
    place_on_device(*graph, options.precision, parallel.cancellation());
  } else if (options.optimize) {
    choose_layouts(*graph);
    fuse_for_cpu(*graph);
  }
  if (options.optimize) pack_weights(*graph, parallel, options.precision);
  program_ = std::make_unique<const Program>(*graph);
}

}  // namespace tenon::core
