#include "offload/device_run.h"

#include "tensor/transfer.h"

namespace tenon::core {
namespace {

/// Work on larger inputs takes so long that launching it costs nothing.
constexpr size_t kLargestCopiedInput = size_t{4} << 20;

/// The queue holds blocks that the workspace has given up, until the commands that use them have run.
template <typename Allocate>
Tensor with_retry(Queue& queue, const Allocate& allocate) {
  try {
    return allocate();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kMemoryLimit && error.code() != ErrorCode::kOutOfMemory) throw;
  }
  queue.finish();
  return allocate();
}

}  // namespace

Tensor DeviceRun::allocate(ElementType type, const Shape& shape) {
  return with_retry(queue_, [&] { return Tensor::allocate(memory_, type, shape); });
}

Tensor DeviceRun::to_device(const Tensor& tensor) {
  Tensor copy = allocate(tensor.type(), tensor.shape());
  copy_through(queue_, tensor, copy);
  return copy;
}

Tensor DeviceRun::to_host(const Tensor& tensor) {
  Tensor copy = Tensor::allocate(host_, tensor.type(), tensor.shape());
  copy_through(queue_, tensor, copy);
  return copy;
}

std::vector<Value> DeviceRun::take_in(std::span<const Value* const> inputs) {
  std::vector<Value> taken;
  taken.reserve(inputs.size());
  for (const Value* input : inputs) {
    const bool is_copied = input->is_on_device() && input->tensor().byte_size() <= kLargestCopiedInput;
    taken.push_back(is_copied ? to_device(input->tensor()) : *input);
  }
  queue_.submit(/*is_replayable=*/false);
  return taken;
}

void DeviceRun::hand_over(std::span<Value> outputs, const AccountRef& results) {
  const Side side = results->accelerator() == &queue_.accelerator() ? Side::kDevice : Side::kHost;
  // What follows writes to new addresses.
  queue_.submit(/*is_replayable=*/true);
  for (Value& output : outputs) {
    if (side == Side::kDevice ? !output.can_be_on_device() : !output.is_on_device()) continue;
    const Tensor& source = output.tensor();
    Tensor result =
        with_retry(queue_, [&] { return Tensor::allocate(results, source.type(), source.shape(), side); });
    copy_through(queue_, source, result);
    output = std::move(result);
  }
  queue_.finish();
}

}  // namespace tenon::core
