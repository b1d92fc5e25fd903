#pragma once

#include "graph/dim.h"

namespace tenon::core {

/// What passes may assume of an input that require_fits has accepted. Sizes that share a name are not taken
/// to be equal: exporters often give one name to sizes that differ.
ValueInfo info_of(const Port& port);

Port port_for(std::string name, const Tensor& tensor);

/// For a message: the first few names, in quotes.
std::string list_names(const std::vector<Port>& ports);

/// Throws kInvalidArgument, with what was expected and what was given, unless the value fits the input.
void require_fits(const Port& port, const Value& value);

}  // namespace tenon::core
