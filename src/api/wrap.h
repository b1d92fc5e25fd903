#pragma once

#include <span>
#include <string_view>

#include "api/link.h"
#include "tenon/allocator.h"
#include "tenon/tensor.h"

namespace tenon::detail {

/// An API object for a value that `scope` has just been given. `output` is its name, if a run made it.
Value wrap_value(const core::ValueResource& value, const LinkRef& scope, std::string_view output = {});

/// The same for a value that is known to be a tensor.
Tensor wrap_tensor(const core::ValueResource& value, const LinkRef& scope);

/// Gives `owner` the allocator, and returns an API object for it.
Allocator wrap_allocator(core::Scope& owner, const LinkRef& owner_link,
                         const std::shared_ptr<core::Allocator>& allocator);

}  // namespace tenon::detail
