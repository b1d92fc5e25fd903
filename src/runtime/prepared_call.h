#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/model.h"
#include "runtime/replay.h"

namespace tenon::core {

/// One way to call a model, with inputs of fixed shapes and chosen outputs, for callers to whom a microsecond
/// matters. Data is copied straight in and out, and a call makes no resource. Its scope pays for its working
/// space. Calls take turns, so each thread should have its own.
class PreparedCall final : public Resource {
 public:
  static constexpr ResourceKind kKind = ResourceKind::kPreparedCall;

  /// A size that neither `shapes` nor the model gives is 1. With no outputs named, it gives all.
  static Pin<PreparedCall> make(Scope& scope, const Model& model, const std::map<std::string, Shape>& shapes,
                                std::span<const std::string_view> outputs);

  /// In the model's order, without elements.
  std::vector<Tensor> input_forms() const;
  const std::vector<ElementType>& output_types() const { return output_types_; }

  /// `fill` writes each input's bytes, and `use` reads each output. Closing the call stops it.
  void run(FunctionRef<void(size_t, std::span<std::byte>)> fill,
           FunctionRef<void(size_t, const Tensor&)> use);

 private:
  /// All that a failed run may leave half done.
  struct Warm {
    Warm(PreparedCall& call, const Model& model);

    Workspace workspace;
    Parallel parallel;
    RunContext context;
    Program::Replay replay;
  };

  PreparedCall(Scope& scope, const Model& model);
  void on_close() override { is_closed_ = true; }

  const Handle model_;
  std::atomic<bool> is_closed_{false};
  std::vector<Value> inputs_;
  std::vector<const Value*> input_pointers_;
  std::vector<int> outputs_;
  std::vector<ElementType> output_types_;
  std::mutex mutex_;
  std::optional<Warm> warm_;
};

}  // namespace tenon::core
