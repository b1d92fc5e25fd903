#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"
#include "tenon/model_info.h"
#include "tenon/precision.h"

namespace tenon::core {

class Launch;

/// Turns one run of a node, whose rule has accepted its inputs, into commands for a device.
using Kernel = std::function<void(Launch&)>;

/// Where a node of a graph on a device runs, and where it needs its inputs.
struct Placement {
  enum class Need : uint8_t { kHost, kDevice, kEither };

  StepProfile::Place place = StepProfile::Place::kCpu;
  std::vector<Need> inputs;
  Kernel kernel;  ///< Empty if the operator's own `run` does the work.
};

/// Gives each node of the graph and its subgraphs a placement, and moves the constants that the device reads
/// to it. The graph's account is on that device. It comes after fusion and before packing.
void place_on_device(Graph& graph, Precision precision, Cancellation cancellation);

/// The operators that have a kernel, for some types and attributes at least.
std::vector<std::string_view> device_operators();

}  // namespace tenon::core
