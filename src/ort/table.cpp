#include "ort/table.h"

#include <algorithm>
#include <utility>

namespace tenon::core::ort {
namespace {

// A refusal takes no arguments: on both platforms the caller puts them in place and removes them.

template <size_t Index>
OrtStatus* refuse_slot() noexcept {
  return not_implemented(kNamedSlots[Index].name);
}

OrtStatus* refuse_newer() noexcept { return not_implemented("this function of a newer ONNX Runtime"); }
OrtStatus* refuse_compilation() noexcept { return not_implemented("OrtCompileApi"); }
std::uintptr_t return_zero() noexcept { return 0; }

template <size_t... Index>
constexpr auto refusals(std::index_sequence<Index...>) {
  return std::array{&refuse_slot<Index>...};
}

/// The Java binding calls through this table without checking it for null.
const OrtCompileApi* compile_api() {
  static constexpr auto kTable = [] {
    std::array<OrtStatus* (*)() noexcept, 64> table{};
    table.fill(refuse_compilation);
    return table;
  }();
  return reinterpret_cast<const OrtCompileApi*>(kTable.data());
}

}  // namespace

Table::Table(std::span<const NamedSlot> slots) : slots_(slots) {
  functions_.fill(reinterpret_cast<Function>(refuse_newer));
}

const Table& Table::get() {
  static const Table kept = [] {
    Table table(kNamedSlots);
    constexpr auto kRefusals = refusals(std::make_index_sequence<kNamedSlots.size()>());
    for (size_t slot = 0; slot < kNamedSlots.size(); ++slot) {
      table.functions_[slot] = kNamedSlots[slot].returns_status ? reinterpret_cast<Function>(kRefusals[slot])
                                                                : reinterpret_cast<Function>(return_zero);
    }
    table.add_plain("GetCompileApi", [] { return compile_api(); });
    table.add_plain("GetTrainingApi",
                    [](std::uint32_t) { return reinterpret_cast<const OrtTrainingApi*>(training().api()); });
    for (const auto add_subject :
         {add_status_functions, add_key_value_functions, add_memory_info_functions, add_allocator_functions,
          add_environment_functions, add_type_info_functions, add_tensor_functions, add_string_functions,
          add_container_functions, add_session_option_functions, add_cuda_functions, add_session_functions,
          add_metadata_functions, add_run_functions, add_binding_functions})
      add_subject(table);
    return table;
  }();
  return kept;
}

const Table& Table::training() {
  static const Table kept = [] {
    Table table(kTrainingSlots);
    add_checkpoint_functions(table);
    add_training_functions(table);
    return table;
  }();
  return kept;
}

void Table::set(std::string_view name, Function function, const std::type_info& signature) {
  const size_t slot = std::ranges::find(slots_, name, &NamedSlot::name) - slots_.begin();
  if (slot == slots_.size() || signatures_[slot] != nullptr)
    fail(ErrorCode::kInternal, "{} is no free slot", name);
  functions_[slot] = function;
  signatures_[slot] = &signature;
}

}  // namespace tenon::core::ort
