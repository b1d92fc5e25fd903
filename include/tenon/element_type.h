#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tenon/export.h"

namespace tenon {

/// The type of a tensor's elements, numbered as in ONNX. In memory, a type narrower than a byte takes
/// the low bits of one byte, a bool is 0 or 1, and a string is a std::string_view of UTF-8.
enum class ElementType : std::uint8_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
  kFloat8E4M3Fn = 17,
  kFloat8E4M3Fnuz = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2Fnuz = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};

/// Bytes that one element takes in memory.
TENON_API std::size_t element_size(ElementType type) noexcept;

/// The name used in messages, such as "float32".
TENON_API std::string to_string(ElementType type);

/// The element type that a C++ type stands for, or kUndefined.
template <typename T>
inline constexpr ElementType kElementTypeOf = ElementType::kUndefined;
// clang-format off
template <> inline constexpr ElementType kElementTypeOf<float> = ElementType::kFloat32;
template <> inline constexpr ElementType kElementTypeOf<double> = ElementType::kFloat64;
template <> inline constexpr ElementType kElementTypeOf<bool> = ElementType::kBool;
template <> inline constexpr ElementType kElementTypeOf<std::int8_t> = ElementType::kInt8;
template <> inline constexpr ElementType kElementTypeOf<std::int16_t> = ElementType::kInt16;
template <> inline constexpr ElementType kElementTypeOf<std::int32_t> = ElementType::kInt32;
template <> inline constexpr ElementType kElementTypeOf<std::int64_t> = ElementType::kInt64;
template <> inline constexpr ElementType kElementTypeOf<std::uint8_t> = ElementType::kUint8;
template <> inline constexpr ElementType kElementTypeOf<std::uint16_t> = ElementType::kUint16;
template <> inline constexpr ElementType kElementTypeOf<std::uint32_t> = ElementType::kUint32;
template <> inline constexpr ElementType kElementTypeOf<std::uint64_t> = ElementType::kUint64;
template <> inline constexpr ElementType kElementTypeOf<std::string_view> = ElementType::kString;
// clang-format on

}  // namespace tenon
