#include "cases/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "base/function_ref.h"
#include "tensor/convert.h"

namespace tenon::test {
namespace {

using core::Tensor;
using core::text;
using core::Value;

/// Compares the elements of two tensors of one type and shape.
using CompareElements = core::FunctionRef<Difference(const Tensor&, const Tensor&)>;

bool is_float(ElementType type) { return (core::kFloatTypes | core::kTinyFloatTypes).contains(type); }

template <typename T>
std::vector<T> widen(const Tensor& tensor) {
  std::vector<T> wide(tensor.size());
  core::convert(tensor.type(), tensor.bytes(), kElementTypeOf<T>, wide.data(), tensor.size());
  return wide;
}

std::string element_text(const Tensor& tensor, int64_t index) {
  if (tensor.type() == core::kString) return core::quote(tensor.data<std::string_view>()[index]);
  const auto as = [&](auto wide) {
    const std::byte* const element = tensor.bytes() + index * tensor.element_size();
    core::convert(tensor.type(), element, kElementTypeOf<decltype(wide)>, &wide, 1);
    return text("{}", wide);
  };
  if (is_float(tensor.type())) return as(double{});
  return tensor.type() == core::kUint64 ? as(uint64_t{}) : as(int64_t{});
}

template <typename Matches>
Difference first_mismatch(const Tensor& got, const Tensor& want, const Matches& matches) {
  int64_t first = 0;
  int64_t count = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (!matches(i) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  core::Shape position = core::dense_strides(want.shape());
  for (int axis = 0; axis < want.rank(); ++axis) position[axis] = first / position[axis] % want.dim(axis);
  return text("element {} of {} is {}, expected {} ({} of {} differ)", position, want,
              element_text(got, first), element_text(want, first), count, want.size());
}

Difference elements_identical(const Tensor& got, const Tensor& want) {
  if (core::identical(got, want)) return std::nullopt;
  const size_t size = want.element_size();
  return first_mismatch(got, want, [&](int64_t i) {
    if (want.type() == core::kString)
      return got.data<std::string_view>()[i] == want.data<std::string_view>()[i];
    return std::memcmp(got.bytes() + i * size, want.bytes() + i * size, size) == 0;
  });
}

Difference floats_close(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  const std::vector<double> actual = widen<double>(got);
  const std::vector<double> expected = widen<double>(want);
  double scale = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  const double atol = tolerance.atol + tolerance.scaled_atol * scale;
  return first_mismatch(got, want, [&](int64_t i) {
    if (std::isnan(expected[i])) return std::isnan(actual[i]);
    if (std::isinf(expected[i])) return actual[i] == expected[i];
    return std::abs(actual[i] - expected[i]) <= atol + tolerance.rtol * std::abs(expected[i]);
  });
}

template <typename T>
Difference integers_close(const Tensor& got, const Tensor& want, uint64_t atol) {
  const std::vector<T> actual = widen<T>(got);
  const std::vector<T> expected = widen<T>(want);
  return first_mismatch(got, want, [&](int64_t i) {
    const auto [low, high] = std::minmax(actual[i], expected[i]);
    return static_cast<uint64_t>(high) - static_cast<uint64_t>(low) <= atol;
  });
}

Difference elements_close(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  if (core::identical(got, want)) return std::nullopt;
  if (is_float(want.type())) return floats_close(got, want, tolerance);
  if (want.type() == core::kUint64) return integers_close<uint64_t>(got, want, tolerance.integer_atol);
  if (want.type() == core::kString || want.type() == core::kBool) return elements_identical(got, want);
  return integers_close<int64_t>(got, want, tolerance.integer_atol);
}

/// A map's keys or values, in an order that depends only on the keys.
Tensor in_key_order(const Tensor& keys, const Tensor& column) {
  std::multimap<std::string, int64_t> positions;
  for (int64_t i = 0; i < keys.size(); ++i) positions.emplace(element_text(keys, i), i);
  std::vector<std::byte> bytes;
  for (const auto& [key, position] : positions) {
    const std::byte* const element = column.bytes() + position * column.element_size();
    bytes.insert(bytes.end(), element, element + column.element_size());
  }
  const auto scratch = std::make_shared<core::Account>(nullptr, core::Account::Options{.name = "map"});
  return Tensor::copy_of(scratch, column.type(), column.shape(), bytes.data());
}

Difference within(const std::string& where, const Difference& difference) {
  return difference ? Difference(where + ": " + *difference) : std::nullopt;
}

Difference compare(const Value& got, const Value& want, CompareElements compare_elements) {
  const auto mismatch = [&] { return text("got {}, expected {}", got, want); };
  if (got.kind() != want.kind()) return mismatch();
  if (want.kind() == ValueKind::kNone) return std::nullopt;
  if (got.type() != want.type()) return mismatch();
  if (want.is_tensor()) {
    if (got.tensor().shape() != want.tensor().shape()) return mismatch();
    return compare_elements(got.tensor(), want.tensor());
  }
  if (want.kind() == ValueKind::kMap) {
    const Tensor& got_keys = got.map_keys();
    const Tensor& want_keys = want.map_keys();
    const Difference keys =
        compare_bits(in_key_order(got_keys, got_keys), in_key_order(want_keys, want_keys));
    if (keys) return within("sorted keys", keys);
    return within("values by sorted key", compare_elements(in_key_order(got_keys, got.map_values()),
                                                           in_key_order(want_keys, want.map_values())));
  }
  if (got.item_count() != want.item_count()) return mismatch();
  const auto account = std::make_shared<core::Account>(nullptr, core::Account::Options());
  for (size_t i = 0; i < want.item_count(); ++i) {
    const Difference item = compare(got.item(account, i), want.item(account, i), compare_elements);
    if (item) return within(text("item {}", i), item);
  }
  return std::nullopt;
}

}  // namespace

Difference compare_form(const Value& got, const Value& want) {
  return compare(got, want, [](const Tensor&, const Tensor&) { return Difference(); });
}

Difference compare_close(const Value& got, const Value& want, const Tolerance& tolerance) {
  return compare(got, want,
                 [&](const Tensor& a, const Tensor& b) { return elements_close(a, b, tolerance); });
}

Difference compare_bits(const Value& got, const Value& want) {
  return compare(got, want, [](const Tensor& a, const Tensor& b) { return elements_identical(a, b); });
}

}  // namespace tenon::test
