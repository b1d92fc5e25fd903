#include "fuzz/graph_mutator.h"

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <vector>

#include "ops/registry.h"

namespace tenon::test {
namespace {

using protozero::pbf_wire_type;

enum Kind : uint8_t {
  kBytes,
  kElements,
  kOpType,
  kModel,
  kOpset,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparse,
  kPort,
  kType,
  kTensorType,
  kShape,
  kDim
};

Kind kind_of(Kind parent, uint32_t number) {
  static const auto& kinds = *new std::map<std::pair<Kind, uint32_t>, Kind>{
      {{kModel, 7}, kGraph},      {{kModel, 8}, kOpset},      {{kGraph, 1}, kNode},
      {{kGraph, 5}, kTensor},     {{kGraph, 11}, kPort},      {{kGraph, 12}, kPort},
      {{kGraph, 15}, kSparse},    {{kNode, 4}, kOpType},      {{kNode, 5}, kAttribute},
      {{kAttribute, 5}, kTensor}, {{kAttribute, 6}, kGraph},  {{kSparse, 1}, kTensor},
      {{kSparse, 2}, kTensor},    {{kTensor, 9}, kElements},  {{kPort, 2}, kType},
      {{kType, 1}, kTensorType},  {{kTensorType, 2}, kShape}, {{kShape, 1}, kDim}};
  const auto found = kinds.find({parent, number});
  return found == kinds.end() ? kBytes : found->second;
}

struct Field {
  uint32_t number = 0;
  pbf_wire_type wire = pbf_wire_type::length_delimited;
  Kind kind = kBytes;
  int64_t value = 0;
  std::string bytes;
  std::vector<Field> fields;
};

void parse(Field& message, int depth) {
  protozero::pbf_reader reader(message.bytes);
  while (reader.next()) {
    Field field{reader.tag(), reader.wire_type()};
    if (field.wire == pbf_wire_type::varint) field.value = reader.get_int64();
    if (field.wire == pbf_wire_type::fixed32) field.value = reader.get_fixed32();
    if (field.wire == pbf_wire_type::fixed64) field.value = reader.get_sfixed64();
    if (field.wire == pbf_wire_type::length_delimited) {
      field.bytes = reader.get_string();
      field.kind = depth < 40 ? kind_of(message.kind, field.number) : kBytes;
      if (field.kind >= kModel) parse(field, depth + 1);
    }
    message.fields.push_back(std::move(field));
  }
}

std::string serialize(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    if (field.wire == pbf_wire_type::varint) writer.add_int64(field.number, field.value);
    if (field.wire == pbf_wire_type::fixed32)
      writer.add_fixed32(field.number, static_cast<uint32_t>(field.value));
    if (field.wire == pbf_wire_type::fixed64) writer.add_sfixed64(field.number, field.value);
    if (field.wire == pbf_wire_type::length_delimited)
      writer.add_bytes(field.number, field.kind >= kModel ? serialize(field) : field.bytes);
  }
  return bytes;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void mutate(Field& model) {
    places_.clear();
    collect(model);
    if (places_.empty()) return;
    const auto [parent, index] = pick(places_);
    const auto place = parent->fields.begin() + static_cast<ptrdiff_t>(index);
    switch (random_() % 12) {
      case 0: parent->fields.erase(place); break;
      case 1: parent->fields.insert(place, Field(*place)); break;
      default: parent->kind == kTensor && place->number <= 2 ? reshape(*parent, *place) : change(*place);
    }
  }

 private:
  template <typename Items>
  Items::value_type pick(const Items& items) {
    return *std::next(items.begin(), static_cast<ptrdiff_t>(random_() % items.size()));
  }

  void collect(Field& message) {
    for (size_t index = 0; index < message.fields.size(); ++index) {
      const Field& field = message.fields[index];
      // Numbers reach the operators, while most changes of a name or a type's code end at the reader.
      const bool is_rich = field.kind == kElements ||
                           (message.kind == kAttribute && field.number != 1 && field.number != 20) ||
                           message.kind == kDim || (message.kind == kTensor && field.number == 1);
      places_.insert(places_.end(), is_rich ? 8 : 1, {&message, index});
      collect(message.fields[index]);
    }
  }

  int64_t integer(int64_t old) {
    const auto small = static_cast<int64_t>(random_() % 9) - 4;
    const uint64_t power = uint64_t{1} << pick(std::array{7, 16, 20, 31, 32, 40, 62, 63});
    const uint64_t huge = power - random_() % 2;
    return static_cast<int64_t>(pick(std::array<uint64_t, 6>{
        0, static_cast<uint64_t>(small), static_cast<uint64_t>(old) + small, random_() % 30, huge, -huge}));
  }

  uint32_t float_bits() {
    using Limits = std::numeric_limits<float>;
    const float magnitude = pick(std::array{0.0F, 0.5F, 1.0F, 3.0F, 1e-30F, 1e6F, 3e9F, 1e19F, Limits::max(),
                                            Limits::infinity(), Limits::quiet_NaN()});
    return std::bit_cast<uint32_t>(random_() % 3 == 0 ? -magnitude : magnitude);
  }

  void change(Field& field) {
    if (field.wire != pbf_wire_type::length_delimited) {
      field.value = field.wire == pbf_wire_type::fixed32 ? float_bits() : integer(field.value);
    } else if (field.kind == kOpType) {
      field.bytes = pick(core::operator_registry().all()).first.second;
    } else if (field.kind == kElements && !field.bytes.empty()) {
      const size_t width = std::min<size_t>(field.bytes.size(), random_() % 2 == 0 ? 8 : 4);
      const int64_t bits = width == 4 && random_() % 2 == 0 ? float_bits() : integer(0);
      std::memcpy(&field.bytes[random_() % (field.bytes.size() / width) * width], &bits, width);
    } else {
      const auto [parent, index] = pick(places_);
      const Field other = parent->fields[index];
      if (other.kind != field.kind || other.wire != field.wire) return;
      field.bytes = other.bytes;
      field.fields = other.fields;
    }
  }

  /// Changes one size or the type, and the elements' length to match.
  void reshape(Field& tensor, Field& changed) {
    constexpr std::array<uint8_t, 17> kWidths = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 0, 0, 2};
    constexpr uint64_t kMostBytes = 2048;
    changed.value =
        changed.number == 1 ? integer(changed.value) : static_cast<int64_t>(random_() % kWidths.size());
    uint64_t length = 1;
    for (const Field& field : tensor.fields) {
      const auto value = static_cast<uint64_t>(field.value);
      if (field.number <= 2) length *= field.number == 1 ? value : kWidths[value % kWidths.size()];
    }
    for (Field& field : tensor.fields) {
      if (field.kind == kElements && length <= kMostBytes) field.bytes.resize(length);
    }
  }

  std::mt19937_64 random_;
  std::vector<std::pair<Field*, size_t>> places_;
};

}  // namespace

std::string mutate_graph(const std::string& model, unsigned seed) {
  Field root{.kind = kModel, .bytes = model};
  try {
    parse(root, 0);
  } catch (const protozero::exception&) {
    return model;
  }
  Mutator mutator(seed);
  for (unsigned count = 0; count <= seed % 2; ++count) mutator.mutate(root);
  return serialize(root);
}

}  // namespace tenon::test
