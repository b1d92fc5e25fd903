#pragma once

#include <initializer_list>

#include "api/wrap.h"
#include "runtime/bound_inputs.h"
#include "tenon/model.h"

namespace tenon::detail {

/// Calls `body(handles of the inputs)`, guarded. If an input or one of `users` is closed, the error says why.
template <typename Body>
auto with_inputs(std::initializer_list<LinkRef> users, const Inputs& inputs, const Body& body) {
  const auto run = [&] {
    std::vector<core::NamedInput> handles;
    handles.reserve(inputs.size());
    for (const auto& [name, value] : inputs) {
      link_of(value)->require_open();
      handles.push_back({name, link_of(value)->handle()});
    }
    return body(handles);
  };
  return guarded(run, [&] {
    for (const LinkRef& user : users) user->require_open();
    for (const auto& [name, value] : inputs) {
      try {
        link_of(value)->require_open();
      } catch (const Error& error) {
        core::rethrow_within(error, core::text("input {}", core::quote(name)));
      }
    }
  });
}

/// The values are those named in `wanted` or, if that is empty, those of all the ports.
Outputs wrap_outputs(std::span<const core::Pin<core::ValueResource>> values, const LinkRef& scope,
                     const std::vector<std::string>& wanted, const std::vector<Port>& ports);

}  // namespace tenon::detail
