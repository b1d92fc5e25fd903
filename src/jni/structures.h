#pragma once

// What several groups of methods read from Java or write for it.

#include "formats/checkpoint_file.h"
#include "graph/attributes.h"
#include "jni/packet.h"
#include "runtime/model.h"

namespace tenon::jni {

/// The bytes of a Java array. If there is a `refill`, it puts the next ones there and says how many.
class JavaBytes : public core::ByteSource {
 public:
  JavaBytes(JNIEnv* env, jbyteArray array, jobject refill)
      : env_(env),
        array_(env, array, 'B'),
        refill_(refill),
        end_(refill == nullptr ? env->GetArrayLength(array) : 0) {}

  size_t read_some(std::span<std::byte> target) override;
  std::optional<uint64_t> size() const override {
    return refill_ == nullptr ? std::optional<uint64_t>(end_) : std::nullopt;
  }

 private:
  JNIEnv* env_;
  PrimitiveArray array_;
  jobject refill_;
  jint position_ = 0;
  jint end_;
};

/// `data` is null, the bytes of a folder's path, or a function that opens data files.
core::LoadOptions load_options(JNIEnv* env, jbyteArray name, jobject data);

/// The packet has a name for each value, and then those of the outputs wanted.
struct RunArguments {
  RunArguments(JNIEnv* env, jlongArray values, jbyteArray packet);

  PacketReader names;
  std::vector<core::NamedInput> inputs;
  std::vector<std::string_view> wanted;
};

/// Reads to the packet's end. The pins of tensors are added to `pins`.
core::Attributes read_attributes(PacketReader& reader, const core::Resource& user,
                                 std::vector<core::Pin<core::ValueResource>>& pins);

/// Reads to the packet's end.
core::Properties read_properties(PacketReader& reader);

void write_ports(PacketWriter& out, const std::vector<Port>& ports);
void write_parameters(PacketWriter& out, const std::vector<ParameterInfo>& parameters);

}  // namespace tenon::jni
