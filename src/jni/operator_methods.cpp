#include "jni/arrays.h"
#include "jni/packet.h"
#include "runtime/eager.h"

namespace tenon::jni {
namespace {

using core::pin;
using core::Scope;
using core::ValueResource;

/// Numbered as dev.tenon.Attributes.Kind.
enum class AttributeKind : uint8_t { kInt, kFloat, kString, kTensor, kInts, kFloats, kStrings };

template <typename Read>
auto read_list(PacketReader& reader, const Read& read) {
  std::vector<decltype(read())> list;
  for (auto left = reader.number<int64_t>(); left > 0; --left) list.push_back(read());
  return list;
}

/// A tensor's pin is added to `pins`.
core::Attribute read_attribute(PacketReader& reader, const Scope& scope,
                               std::vector<core::Pin<ValueResource>>& pins) {
  const auto integer = [&] { return reader.number<int64_t>(); };
  const auto real = [&] { return reader.number<float>(); };
  const auto string = [&] { return std::string(reader.string()); };
  switch (static_cast<AttributeKind>(integer())) {
    case AttributeKind::kInt: return integer();
    case AttributeKind::kFloat: return real();
    case AttributeKind::kString: return string();
    case AttributeKind::kInts: return read_list(reader, integer);
    case AttributeKind::kFloats: return read_list(reader, real);
    case AttributeKind::kStrings: return read_list(reader, string);
    case AttributeKind::kTensor: {
      const auto& tensor = pins.emplace_back(pin<ValueResource>(from_java(integer())));
      scope.require_same_environment(*tensor, "a tensor attribute");
      return tensor->value().tensor();
    }
  }
  core::fail(ErrorCode::kInternal, "an attribute from Java is of no known kind");
}

jlongArray call_operator(JNIEnv* env, jlong scope, jbyteArray packet, jlongArray inputs, jint output_count) {
  const auto owner = pin<Scope>(from_java(scope));
  const std::vector<core::Handle> handles = read_handles(env, inputs);
  std::vector<core::Pin<ValueResource>> attribute_pins;
  PacketReader reader(env, packet);
  core::OperatorCall call{
      .domain = reader.string(), .op_type = reader.string(), .inputs = handles, .output_count = output_count};
  while (!reader.at_end()) {
    const std::string_view name = reader.string();
    call.attributes.emplace(name, read_attribute(reader, *owner, attribute_pins));
  }
  return Results(core::call_operator(*owner, call)).deliver(env);
}

}  // namespace

Methods operator_methods() { return {method<call_operator>("callOperator", "(J[B[JI)[J")}; }

}  // namespace tenon::jni
