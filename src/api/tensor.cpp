#include "tenon/tensor.h"

#include <algorithm>

#include "api/wrap.h"
#include "tenon/scope.h"
#include "tensor/transfer.h"

namespace tenon {

using core::require;
using core::ValueResource;
using detail::link_of;
using detail::pin;
using detail::within;

namespace {

void require_plain_bytes(ElementType type) {
  if (element_size(type) == 0) core::fail_unsupported_type(type);
  require(type != ElementType::kString, "strings are not plain bytes: use Scope::strings and to_strings");
}

}  // namespace

Tensor Scope::tensor(ElementType type, std::span<const std::byte> bytes, const Shape& shape) {
  return within(link_of(*this), [&](core::Scope& scope) {
    require_plain_bytes(type);
    require(bytes.size() % element_size(type) == 0, "{} bytes are not a whole number of {} elements",
            bytes.size(), type);
    const core::Shape sizes(shape);
    core::Tensor::require_count(sizes, bytes.size() / element_size(type));
    const auto fill = [&](std::span<std::byte> target) { std::ranges::copy(bytes, target.begin()); };
    return wrap_tensor(*ValueResource::make_tensor(scope, type, sizes, fill), link_);
  });
}

Tensor Scope::copy_of(const Tensor& tensor) {
  return within(link_of(*this), [&](core::Scope& scope) {
    const auto source = pin<ValueResource>(tensor);
    scope.require_same_environment(*source, "the tensor");
    return wrap_tensor(*ValueResource::adopt(scope, source->value()), link_);
  });
}

Tensor Scope::zeros(ElementType type, const Shape& shape) {
  return within(link_of(*this), [&](core::Scope& scope) {
    core::Tensor zeros = core::Tensor::allocate(scope.account(), type, core::Shape(shape));
    zeros.clear();
    return wrap_tensor(*ValueResource::adopt(scope, std::move(zeros)), link_);
  });
}

Tensor Scope::make_strings(const std::vector<std::string_view>& elements, const Shape& shape) {
  return within(link_of(*this), [&](core::Scope& scope) {
    return wrap_tensor(*ValueResource::make_strings(scope, core::Shape(shape), elements), link_);
  });
}

Shape Tensor::shape() const {
  const core::Shape sizes = pin<ValueResource>(*this)->value().tensor().shape();
  return {sizes.begin(), sizes.end()};
}

void Tensor::copy_out(ElementType type, std::span<std::byte> target) const {
  const auto pinned = pin<ValueResource>(*this);
  const core::Tensor& tensor = pinned->value().tensor();
  require(tensor.type() == type, "cannot copy {} to {} elements: cast it first", tensor, type);
  require(tensor.byte_size() == target.size(), "{} has {} elements, but the target has {}", tensor,
          tensor.size(), target.size() / tensor.element_size());
  detail::guarded([&] { core::read_bytes(tensor, target.data()); });
}

void Tensor::copy_bytes_to(std::span<std::byte> target) const {
  const auto pinned = pin<ValueResource>(*this);
  const core::Tensor& tensor = pinned->value().tensor();
  require_plain_bytes(tensor.type());
  require(tensor.byte_size() == target.size(), "{} has {} bytes, but the target has {}", tensor,
          tensor.byte_size(), target.size());
  detail::guarded([&] { core::read_bytes(tensor, target.data()); });
}

std::vector<std::string> Tensor::to_strings() const {
  return detail::guarded([&] {
    const auto pinned = pin<ValueResource>(*this);
    const core::Tensor& tensor = pinned->value().tensor();
    require(tensor.type() == ElementType::kString, "cannot copy {} to strings: cast it first", tensor);
    const auto strings = tensor.elements<std::string_view>();
    return std::vector<std::string>(strings.begin(), strings.end());
  });
}

}  // namespace tenon
