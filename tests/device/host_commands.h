#pragma once

#include <cstring>

#include "base/function_ref.h"
#include "driver/commands.h"

namespace tenon::test {

/// What each plan of the test device asks for, and overwrites.
inline constexpr std::size_t kScratchBytes = 100;

/// Replaces each address that is not null with `visit(address, whether the command writes there)`.
void for_addresses(driver::Command& command, core::FunctionRef<void*(void*, bool)> visit);

/// With the bodies that the GPU's kernels run. Attention, whose kernel has none, follows its definition.
void run_on_host(const driver::Command& command);

/// With the GPU's whole kernels, under an emulation of its threads. It is slow, and for one thread at a time.
void run_emulated(const driver::Command& command);

}  // namespace tenon::test
