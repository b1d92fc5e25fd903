#pragma once

#include "runtime/program.h"

namespace tenon::core {

/// The memory of one run's intermediates. The second is used only if the account is on a device.
struct Workspaces {
  explicit Workspaces(const AccountRef& account) : host(account), device(account, Side::kDevice) {}

  Workspace host;
  Workspace device;
};

/// Runs a program on the device of its workspaces' account, with inputs from any device. The outputs share
/// their blocks with nothing, are charged to `results`, and are on its device.
std::vector<Value> execute(const Program& program, Workspaces& workspaces, const Parallel& parallel,
                           const AccountRef& results, Program::Request request);

}  // namespace tenon::core
