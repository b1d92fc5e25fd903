#pragma once

#include <span>
#include <string_view>

#include "api/link.h"
#include "graph/attributes.h"
#include "tenon/allocator.h"
#include "tenon/ops.h"
#include "tenon/tensor.h"

namespace tenon::detail {

/// An API object for a value that `scope` has just been given. `output` is its name, if a run made it.
Value wrap_value(const core::ValueResource& value, const LinkRef& scope, std::string_view output = {});

/// The same for a value that is known to be a tensor.
Tensor wrap_tensor(const core::ValueResource& value, const LinkRef& scope);

/// An API object for a resource that is named by its own account, and that `scope` has just been given.
template <typename Object, typename Resource>
Object wrap_named(const Resource& resource, const char* noun, const LinkRef& scope) {
  return Access::wrap<Object>(
      std::make_shared<Link>(resource.handle(), Link::Label{noun, resource.account()->name()}, scope));
}

/// `pins` keeps a tensor attribute's block in its owner's hands for the length of the call.
core::Attributes to_core(const CallOptions& options, const core::Resource& user,
                         std::vector<core::Pin<core::ValueResource>>& pins);

/// Gives `owner` the allocator, and returns an API object for it.
Allocator wrap_allocator(core::Scope& owner, const LinkRef& owner_link,
                         const std::shared_ptr<core::Allocator>& allocator);

}  // namespace tenon::detail
