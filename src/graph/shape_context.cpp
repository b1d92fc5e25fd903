#include "graph/shape_context.h"

#include "tensor/convert.h"

namespace tenon::core {

bool ShapeContext::has_input(int input) const {
  return input < input_count() && (infos_.empty() ? values_[input] != nullptr : infos_[input] != nullptr);
}

void ShapeContext::require_present(int input) const {
  require(has_input(input), "input {} is required", input);
}

ValueInfo ShapeContext::info(int input) const {
  require_present(input);
  return infos_.empty() ? ValueInfo::of(*values_[input]) : *infos_[input];
}

ElementType ShapeContext::type(int input) const {
  require_present(input);
  if (infos_.empty()) return values_[input]->tensor().type();
  const ValueInfo& known = *infos_[input];
  if (known.type == kUndefined) throw NotYetKnown();
  require(known.kind == ValueKind::kTensor, "input {} must be a tensor, got {}", input, noun_for(known.kind));
  return known.type;
}

ElementType ShapeContext::type(int input, TypeSet allowed) const {
  const ElementType found = type(input);
  require(allowed.contains(found), "input {} must be {}, got {}", input, allowed, found);
  return found;
}

ElementType ShapeContext::common_type(std::initializer_list<int> inputs) const {
  const int first = inputs.size() == 0 ? 0 : *inputs.begin();
  const ElementType shared = type(first);
  const auto check = [&](int input) {
    if (!has_input(input)) return;
    const ElementType found = type(input);
    require(found == shared, "inputs {} and {} must have one type, got {} and {}", first, input, shared,
            found);
  };
  for (const int input : inputs) check(input);
  for (int input = 1; inputs.size() == 0 && input < input_count(); ++input) check(input);
  return shared;
}

ElementType ShapeContext::common_type(std::initializer_list<int> inputs, TypeSet allowed) const {
  type(inputs.size() == 0 ? 0 : *inputs.begin(), allowed);
  return common_type(inputs);
}

Dims ShapeContext::shape(int input) const {
  require_present(input);
  if (infos_.empty()) return to_dims(values_[input]->tensor().shape());
  const std::optional<Dims>& known = infos_[input]->shape;
  if (!known) throw NotYetKnown();
  return *known;
}

Dims ShapeContext::shape(int input, int rank) const {
  const Dims found = shape(input);
  require(found.size() == rank, "input {} must have rank {}, got shape {}", input, rank, found);
  return found;
}

void ShapeContext::require_shape(int input, const Dims& expected) const {
  const Dims found = shape(input);
  require(may_match(found, expected), "input {} must have shape {}, got {}", input, expected, found);
}

const Value& ShapeContext::value(int input) const {
  require_present(input);
  if (values_[input] == nullptr || values_[input]->is_on_device()) throw NotYetKnown();
  return *values_[input];
}

Dims ShapeContext::dims(int input) const {
  const ElementType index_type = type(input, kIndexTypes);
  if (const Dims* const known = contents(input)) return *known;
  const Dims size = shape(input);
  require(size.size() <= 1, "input {} must be a vector, got shape {}", input, size);
  const int64_t count = product(size).value();
  Dims result;
  for (int64_t i = 0; i < count; ++i) {
    if (values_[input] == nullptr) {
      result.push_back(Dim::unknown());
    } else {
      const Tensor& list = tensor(input);
      result.push_back(index_type == kInt64 ? list.data<int64_t>()[i] : list.data<int32_t>()[i]);
    }
  }
  return result;
}

Dim ShapeContext::integer(int input) const {
  const ElementType index_type = type(input, kIndexTypes);
  const Dims size = shape(input);
  require(product(size).may_be(1), "input {} must have one element, got shape {}", input, size);
  if (const Dims* const known = contents(input)) return (*known)[0];
  if (values_[input] == nullptr) return Dim::unknown();
  return index_type == kInt64 ? *tensor(input).data<int64_t>() : *tensor(input).data<int32_t>();
}

double ShapeContext::number(int input) const {
  const ElementType number_type = type(input, kNumericTypes);
  const Dims size = shape(input);
  require(product(size).may_be(1), "input {} must have one element, got shape {}", input, size);
  double result = 0;
  convert(number_type, tensor(input).bytes(), kFloat64, &result, 1);
  return result;
}

void ShapeContext::set_type(int output, ElementType type) {
  if (output < output_count()) outputs_[output].type = type;
}

void ShapeContext::set_shape(int output, const Dims& shape) {
  for (const Dim size : shape) {
    require(!size.is_known() || size.value() >= 0, "output {} would have shape {}", output, shape);
  }
  if (output < output_count()) outputs_[output].shape = shape;
}

void ShapeContext::set_info(int output, const ValueInfo& info) {
  if (output < output_count()) outputs_[output] = info;
}

void ShapeContext::set_like(int output, int input) {
  set_type(output, type(input));
  set_shape(output, shape(input));
}

const Dims* ShapeContext::contents(int input) const {
  if (infos_.empty() || !has_input(input)) return nullptr;
  const std::optional<Dims>& known = infos_[input]->contents;
  return known ? &*known : nullptr;
}

void ShapeContext::set_contents(int output, const Dims& contents) {
  if (infos_.empty() || output >= output_count()) return;
  ValueInfo& result = outputs_[output];
  if (kIndexTypes.contains(result.type) && result.shape && result.shape->size() <= 1)
    result.contents = contents;
}

}  // namespace tenon::core
