#pragma once

#include <span>
#include <vector>

#include "memory/device/queue.h"
#include "memory/workspace.h"
#include "tensor/value.h"

namespace tenon::core {

/// The device's half of one run: its queue, and the memory of its intermediates.
class DeviceRun {
 public:
  /// `memory` is on the device, and `host` is the run's ordinary workspace.
  DeviceRun(Workspace& host, Workspace& memory, Cancellation cancellation)
      : host_(host), memory_(memory), queue_(*memory.account()->accelerator(), cancellation) {}

  Queue& queue() { return queue_; }

  /// Not initialized.
  Tensor allocate(ElementType type, const Shape& shape);

  // Copies in the run's workspaces. One to the host waits for all that came before it.
  Tensor to_device(const Tensor& tensor);
  Tensor to_host(const Tensor& tensor);

  /// The run's inputs, which are on the host or on this device. Small ones on the device are copied into the
  /// workspace: its addresses come back in the next run, which can then replay this one.
  std::vector<Value> take_in(std::span<const Value* const> inputs);

  /// Finishes the run, and moves each output that is or should be on this device into a block of `results`.
  void hand_over(std::span<Value> outputs, const AccountRef& results);

 private:
  Workspace& host_;
  Workspace& memory_;
  Queue queue_;
};

}  // namespace tenon::core
