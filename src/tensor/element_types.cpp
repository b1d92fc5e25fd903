#include "tensor/element_types.h"

#include <array>
#include <cmath>

namespace tenon {
namespace {

struct Description {
  const char* name;
  int bits;
};

// By ONNX number. A width of 0 marks a type that Tenon doesn't have.
constexpr std::array<Description, 29> kDescriptions = {{
    {"undefined", 0},      {"float32", 32},   {"uint8", 8},
    {"int8", 8},           {"uint16", 16},    {"int16", 16},
    {"int32", 32},         {"int64", 64},     {"string", 8 * sizeof(std::string_view)},
    {"bool", 8},           {"float16", 16},   {"float64", 64},
    {"uint32", 32},        {"uint64", 64},    {"complex64", 0},
    {"complex128", 0},     {"bfloat16", 16},  {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
    {"uint4", 4},          {"int4", 4},       {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},      {"int2", 2},
    {"float6e2m3", 6},     {"float6e3m2", 6},
}};

Description describe(std::uint64_t number) {
  return number < kDescriptions.size() ? kDescriptions[number] : Description{"unknown", 0};
}

}  // namespace

std::size_t element_size(ElementType type) noexcept { return (core::element_bits(type) + 7) / 8; }

std::string to_string(ElementType type) { return describe(static_cast<std::uint64_t>(type)).name; }

namespace core {

int element_bits(ElementType type) { return describe(static_cast<uint64_t>(type)).bits; }

ElementType element_type_from_onnx(int64_t number) {
  const Description description = describe(number);
  if (description.bits == 0) {
    fail(ErrorCode::kUnsupported, "element type {} ({}) is not supported", number, description.name);
  }
  return static_cast<ElementType>(number);
}

std::pair<double, double> integer_range(ElementType type) {
  const double count = std::ldexp(1, element_bits(type));
  const double lowest = (kSignedTypes | TypeSet{kInt4, kInt2}).contains(type) ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

std::string to_string(TypeSet types) {
  std::string list;
  for (size_t number = 0; number < kDescriptions.size(); ++number) {
    if (!types.contains(static_cast<ElementType>(number))) continue;
    list += text("{}{}", list.empty() ? "" : ", ", kDescriptions[number].name);
  }
  const size_t last_comma = list.rfind(',');
  return last_comma == std::string::npos ? list : list.replace(last_comma, 1, " or");
}

void fail_unsupported_type(ElementType type) {
  fail(ErrorCode::kUnsupported, "elements of type {} are not supported here", type);
}

}  // namespace core
}  // namespace tenon
