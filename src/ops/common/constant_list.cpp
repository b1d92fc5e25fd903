#include "ops/common/constant_list.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "tensor/convert.h"

namespace tenon::core {
namespace {

std::string_view text_at(const std::byte* element) {
  return *reinterpret_cast<const std::string_view*>(element);
}

}  // namespace

ConstantList::ConstantList(const Attribute& attribute) {
  if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
    assign(tensor->type(), tensor->bytes(), tensor->size());
  } else if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    assign(kInt64, integer, 1);
  } else if (const auto* number = std::get_if<float>(&attribute)) {
    assign(kFloat32, number, 1);
  } else if (const auto* integers = std::get_if<Ints>(&attribute)) {
    assign(kInt64, integers->data(), integers->size());
  } else if (const auto* numbers = std::get_if<Floats>(&attribute)) {
    assign(kFloat32, numbers->data(), numbers->size());
  } else if (const auto* string = std::get_if<std::string>(&attribute)) {
    const std::string_view view = *string;
    assign(kString, &view, 1);
  } else if (const auto* strings = std::get_if<Strings>(&attribute)) {
    assign(kString, std::vector<std::string_view>(strings->begin(), strings->end()).data(), strings->size());
  }
}

void ConstantList::assign(ElementType type, const void* elements, size_t count) {
  type_ = type;
  size_ = static_cast<int64_t>(count);
  const auto* const first = static_cast<const std::byte*>(elements);
  bytes_.assign(first, first + count * element_size(type));
  if (type != kString) return;
  const std::span views(reinterpret_cast<std::string_view*>(bytes_.data()), count);
  size_t length = 0;
  for (const std::string_view view : views) length += view.size();
  characters_.resize(length);
  for (char* to = characters_.data(); std::string_view& view : views) {
    char* const end = std::ranges::copy(view, to).out;
    view = {std::exchange(to, end), end};
  }
}

ConstantList ConstantList::read(NodeSpec& spec, std::initializer_list<std::string_view> names) {
  ConstantList found;
  for (const std::string_view name : names) {
    const Attribute* const attribute = spec.look_up(name);
    if (attribute != nullptr && found.size() == 0) found = ConstantList(*attribute);
  }
  return found;
}

const std::byte* ConstantList::at(int64_t index) const { return bytes_.data() + index * element_size(type_); }

std::vector<double> ConstantList::numbers() const {
  require(type_ != kString, "expected numbers, got strings");
  std::vector<double> result(size_);
  if (size_ != 0) convert(type_, bytes_.data(), kFloat64, result.data(), size_);
  return result;
}

void ConstantList::pick(std::span<const int64_t> indices, const void* fallback, Tensor& y) const {
  const size_t size = y.element_size();
  for (std::byte* to = y.bytes(); const int64_t index : indices) {
    std::memcpy(to, index < 0 ? fallback : at(index), size);
    to += size;
  }
}

KeyIndex::KeyIndex(ConstantList keys) : keys_(std::move(keys)) {
  require(keys_.size() < int64_t{1} << 30, "a list may have at most 2^30 keys");
  slots_.assign(std::bit_ceil(static_cast<size_t>(2 * keys_.size() + 1)), -1);
  for (int32_t position = 0; position < keys_.size(); ++position)
    slots_[slot_of(keys_.type(), keys_.at(position))] = position;
}

void KeyIndex::require_comparable(ElementType type) const {
  require(keys_.size() == 0 || (type == kString) == (keys_.type() == kString),
          "cannot look up {} among keys of {}", type, keys_.type());
}

uint64_t KeyIndex::number_key(ElementType type, const std::byte* element) const {
  if (!kFloatTypes.contains(keys_.type())) {
    int64_t integer = 0;
    convert(type, element, kInt64, &integer, 1);
    return integer;
  }
  double number = 0;
  convert(type, element, kFloat64, &number, 1);
  return std::isnan(number) ? ~uint64_t{0}
                            : std::bit_cast<uint64_t>(number + 0.0);  // the sum turns -0 into 0
}

size_t KeyIndex::slot_of(ElementType type, const std::byte* element) const {
  const uint64_t number = type == kString ? 0 : number_key(type, element);
  const std::string_view bytes =
      type == kString ? text_at(element)
                      : std::string_view(reinterpret_cast<const char*>(&number), sizeof number);
  for (size_t hash = std::hash<std::string_view>()(bytes);; ++hash) {
    const size_t slot = hash & (slots_.size() - 1);
    if (slots_[slot] < 0) return slot;
    const std::byte* const key = keys_.at(slots_[slot]);
    if (type == kString ? text_at(key) == bytes : number_key(keys_.type(), key) == number) return slot;
  }
}

std::span<int64_t> KeyIndex::find(RunContext& context, const Tensor& x) const {
  require_comparable(x.type());
  const std::span<int64_t> positions = context.scratch<int64_t>(x.size());
  context.parallel().for_ranges(x.size(), 25, [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i)
      positions[i] = slots_[slot_of(x.type(), x.bytes() + i * x.element_size())];
  });
  return positions;
}

}  // namespace tenon::core
