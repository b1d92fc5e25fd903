#include "tenon/network.h"

#include "api/wrap.h"
#include "training/trainer.h"

namespace tenon {
namespace {

/// Returns `change(the core's network)`.
template <typename Change>
auto composing(const Network& network, const Change& change) {
  std::invoke_result_t<Change, core::Network&> result;
  detail::guarded([&] {
    detail::pin<core::Trainer>(network)->compose([&](core::Network& graph) { result = change(graph); });
  });
  return result;
}

}  // namespace

Port Network::describe(const std::string& value) const {
  return composing(*this, [&](core::Network& graph) { return graph.describe(value); });
}

std::string Network::input(const std::string& name, ElementType type, const Shape& shape) const {
  return composing(*this, [&](core::Network& graph) {
    graph.add_input(name, type, core::Shape(shape));
    return name;
  });
}

std::string Network::parameter(const std::string& name, const Tensor& first_value) const {
  return composing(*this, [&](core::Network& graph) {
    graph.add_parameter(name, detail::pin<core::ValueResource>(first_value)->value().tensor());
    return name;
  });
}

std::string Network::constant(const Tensor& value) const {
  return composing(*this, [&](core::Network& graph) {
    return graph.add_constant(detail::pin<core::ValueResource>(value)->value().tensor());
  });
}

std::vector<std::string> Network::call(const std::string& op_type, const std::vector<std::string>& inputs,
                                       const CallOptions& options) const {
  return composing(*this, [&](core::Network& graph) {
    std::vector<core::Pin<core::ValueResource>> pins;
    return graph.add_node({op_type, inputs,
                           detail::to_core(options, *detail::pin<core::Trainer>(*this), pins), options.domain,
                           options.output_count});
  });
}

std::string Network::linear(const std::string& name, const std::string& x, std::int64_t outputs) const {
  return composing(*this, [&](core::Network& graph) { return graph.add_linear(name, x, outputs); });
}

void Network::output(const std::string& name, const std::string& value) const {
  composing(*this, [&](core::Network& graph) {
    graph.add_output(name, value);
    return name;
  });
}

}  // namespace tenon
