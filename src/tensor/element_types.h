#pragma once

#include <initializer_list>
#include <string>

#include "base/checked.h"
#include "tenon/element_type.h"

namespace tenon::core {

/// The element type with this ONNX number. Throws kUnsupported for complex and unknown ones.
ElementType element_type_from_onnx(int64_t number);

/// The width of a value, which for the narrowest types is less than the byte that holds it. A bool has 8.
int element_bits(ElementType type);

/// The lowest and the highest value of an integer type. Those of 64 bits are rounded.
std::pair<double, double> integer_range(ElementType type);

/// The types that an operator takes.
class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<ElementType> types) {
    for (const ElementType type : types) bits_ |= bit(type);
  }

  constexpr bool contains(ElementType type) const { return (bits_ & bit(type)) != 0; }

  friend constexpr TypeSet operator|(TypeSet a, TypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  static constexpr uint64_t bit(ElementType type) { return uint64_t{1} << static_cast<int>(type); }

  uint64_t bits_ = 0;
};

/// "float32, float64 or float16".
std::string to_string(TypeSet types);

using enum ElementType;

inline constexpr TypeSet kFloatTypes{kFloat32, kFloat64, kFloat16, kBfloat16};
inline constexpr TypeSet kSignedTypes{kInt8, kInt16, kInt32, kInt64};
inline constexpr TypeSet kUnsignedTypes{kUint8, kUint16, kUint32, kUint64};
inline constexpr TypeSet kIntegerTypes = kSignedTypes | kUnsignedTypes;
inline constexpr TypeSet kNumericTypes = kFloatTypes | kIntegerTypes;
inline constexpr TypeSet kIndexTypes{kInt32, kInt64};

/// Types that only store values: they are cast or dequantized before any arithmetic.
inline constexpr TypeSet kTinyFloatTypes{kFloat8E4M3Fn, kFloat8E4M3Fnuz, kFloat8E5M2, kFloat8E5M2Fnuz,
                                         kFloat8E8M0,   kFloat6E2M3,     kFloat6E3M2, kFloat4E2M1};
inline constexpr TypeSet kTinyIntegerTypes{kInt4, kUint4, kInt2, kUint2};

/// The type in which arithmetic on `type` is done: float32, float64, int32, int64 or uint64. Loops exist
/// for these five only, and the rest are widened to them.
constexpr ElementType arithmetic_type(ElementType type) {
  if (type == kFloat64 || type == kInt64 || type == kUint64) return type;
  if (type == kUint32) return kInt64;
  return (kFloatTypes | kTinyFloatTypes).contains(type) ? kFloat32 : kInt32;
}

[[noreturn]] void fail_unsupported_type(ElementType type);

/// Calls `visitor.template operator()<T>()` with the one of `Types` that stands for `type`.
template <typename T, typename... Types, typename Visitor>
decltype(auto) visit_type(ElementType type, const Visitor& visitor) {
  if (type == kElementTypeOf<T>) return visitor.template operator()<T>();
  if constexpr (sizeof...(Types) > 0) {
    return visit_type<Types...>(type, visitor);
  } else {
    fail_unsupported_type(type);
  }
}

/// Visits the C++ type of arithmetic_type(type).
template <typename Visitor>
decltype(auto) visit_arithmetic(ElementType type, const Visitor& visitor) {
  return visit_type<float, double, int32_t, int64_t, uint64_t>(arithmetic_type(type), visitor);
}

/// Visits float or double, whichever is arithmetic_type(type).
template <typename Visitor>
decltype(auto) visit_float(ElementType type, const Visitor& visitor) {
  return visit_type<float, double>(arithmetic_type(type), visitor);
}

/// An element as so many opaque bytes, for code that only moves data.
template <size_t Size>
struct [[gnu::may_alias]] Opaque {
  alignas(Size < 8 ? Size : 8) unsigned char bytes[Size];
};

/// Visits the Opaque of an element's size.
template <typename Visitor>
decltype(auto) visit_size(size_t size, const Visitor& visitor) {
  switch (size) {
    case 1: return visitor.template operator()<Opaque<1>>();
    case 2: return visitor.template operator()<Opaque<2>>();
    case 4: return visitor.template operator()<Opaque<4>>();
    case 8: return visitor.template operator()<Opaque<8>>();
    default: return visitor.template operator()<Opaque<sizeof(std::string_view)>>();
  }
}

}  // namespace tenon::core
