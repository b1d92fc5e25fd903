#include "fuzz/targets.h"

#include <array>
#include <charconv>
#include <limits>
#include <stdexcept>

#include "formats/checkpoint_file.h"
#include "formats/npy.h"
#include "formats/onnx_import.h"
#include "ops/registry.h"
#include "runtime/environment.h"
#include "runtime/model.h"

namespace tenon::test {
namespace {

using core::Scope;
using core::Tensor;

constexpr size_t kMemoryLimit = size_t{16} << 20;
constexpr std::chrono::milliseconds kDeadline{100};

/// A size that is left open is the number in its name, or else 2.
core::Shape shape_for(const Port& port) {
  core::Shape shape;
  for (Dimension dimension : port.shape.value_or(std::vector<Dimension>(2))) {
    if (dimension.size < 0) {
      uint8_t named = 2;
      std::from_chars(dimension.name.data(), dimension.name.data() + dimension.name.size(), named);
      dimension.size = named;
    }
    shape.push_back(dimension.size);
  }
  return shape;
}

Tensor input_for(const Port& port, const core::AccountRef& account, size_t seed) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kFloats = {0.5F, -1.0F, 2.25F, 0.0F, 1e30F, Limits::quiet_NaN(), -Limits::infinity()};
  const core::Shape shape = shape_for(port);
  Tensor tensor = Tensor::allocate(account, port.type, shape);
  if (port.type == core::kFloat32) {
    for (int64_t i = 0; i < tensor.size(); ++i)
      tensor.data<float>()[i] = kFloats[(i + seed) % (seed % 2 == 0 ? 4 : kFloats.size())];
  } else {
    for (size_t i = 0; i < tensor.byte_size(); ++i)
      tensor.bytes()[i] = std::byte(seed % 2 == 0 ? 0 : i * seed / 3);
    tensor.canonicalize();
  }
  return tensor;
}

void load_and_run(Scope& scope, std::span<const std::byte> bytes, bool optimize) {
  scope.account()->set_deadline(kDeadline);
  core::MemoryBytes source(bytes);
  const auto model = core::Model::load(scope, source, {.optimize = optimize});
  std::vector<core::NamedInput> inputs;
  for (const Port& port : model->info().inputs) {
    if (port.is_optional) continue;
    core::require(
        port.kind == ValueKind::kTensor && port.type != core::kString && port.type != core::kUndefined,
        "only numbers are made up");
    inputs.push_back(
        {port.name,
         core::ValueResource::adopt(scope, input_for(port, scope.account(), bytes.size()))->handle()});
  }
  model->run(scope, inputs);
}

template <typename Work>
bool is_accepted(const Work& work) {
  core::Pin<Scope> root = core::Environment::open({.memory_limit = kMemoryLimit, .threads = 1});
  const core::AccountRef account = root->account();
  bool has_worked = true;
  try {
    work(*root);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    has_worked = false;
  }
  core::close(root->handle());
  root = {};
  if (account->live_bytes() != 0) throw std::logic_error("bytes are left: " + account->dump());
  return has_worked;
}

}  // namespace

bool try_input(std::string_view target, std::span<const std::byte> bytes) {
  core::MemoryBytes source(bytes);
  if (target == "npy") return is_accepted([&](Scope& scope) { core::read_npy(source, scope.account()); });
  if (target == "checkpoint")
    return is_accepted([&](Scope& scope) { core::read_checkpoint(bytes, scope.account()); });
  if (target == "onnx") {
    return is_accepted([&](Scope& scope) {
      core::OnnxFile file = core::read_onnx_file(source, {}, scope.account());
      core::import_graph(file, core::operator_registry(), scope.account());
    });
  }
  if (target != "graph") throw std::invalid_argument("there is no such target");
  const bool runs_as_written = is_accepted([&](Scope& scope) { load_and_run(scope, bytes, false); });
  return is_accepted([&](Scope& scope) { load_and_run(scope, bytes, true); }) && runs_as_written;
}

}  // namespace tenon::test
