#include "tensor/transfer.h"

#include <algorithm>

namespace tenon::core {

void read_bytes(const Tensor& tensor, size_t offset, size_t bytes,
                FunctionRef<void(std::span<const std::byte>)> consume) {
  if (!tensor.is_on_device()) return consume({tensor.bytes() + offset, bytes});
  Queue(*tensor.accelerator()).download(tensor.buffer(), offset, bytes, consume);
}

void read_bytes(const Tensor& tensor, std::byte* target) {
  read_bytes(tensor, 0, tensor.byte_size(),
             [&](std::span<const std::byte> piece) { target = std::ranges::copy(piece, target).out; });
}

Tensor copy_to_host(const AccountRef& account, const Tensor& tensor) {
  if (!tensor.is_on_device()) return Tensor::copy_of(account, tensor.type(), tensor.shape(), tensor.bytes());
  Tensor copy = Tensor::allocate(account, tensor.type(), tensor.shape());
  read_bytes(tensor, copy.bytes());
  return copy;
}

Tensor copy_to_device(const AccountRef& account, const Tensor& tensor) {
  Tensor copy = Tensor::allocate(account, tensor.type(), tensor.shape(), Side::kDevice);
  const bool is_on_another = tensor.is_on_device() && tensor.accelerator() != copy.accelerator();
  const Tensor source = is_on_another ? copy_to_host(account, tensor) : tensor;
  Queue queue(*copy.accelerator());
  copy_through(queue, source, copy);
  queue.finish();
  return copy;
}

void copy_through(Queue& queue, const Tensor& source, Tensor& target) {
  if (source.size() == 0) return;
  if (!source.is_on_device()) return queue.upload({source.bytes(), source.byte_size()}, target.buffer());
  if (target.is_on_device())
    return queue.push(
        driver::Transfer{queue.use(source.buffer()), queue.use(target.buffer()), source.byte_size()});
  std::byte* next = target.bytes();
  queue.download(source.buffer(), 0, source.byte_size(),
                 [&](std::span<const std::byte> piece) { next = std::ranges::copy(piece, next).out; });
}

}  // namespace tenon::core
