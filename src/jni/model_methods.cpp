#include <algorithm>

#include "jni/arrays.h"
#include "jni/packet.h"
#include "runtime/model.h"

namespace tenon::jni {
namespace {

using core::Model;
using core::pin;
using core::Scope;

/// The bytes of a Java array. If there is a `refill`, it puts the next ones there and says how many.
class JavaBytes final : public core::ByteSource {
 public:
  JavaBytes(JNIEnv* env, jbyteArray array, jobject refill)
      : env_(env),
        array_(env, array, 'B'),
        refill_(refill),
        end_(refill == nullptr ? env->GetArrayLength(array) : 0) {}

  size_t read_some(std::span<std::byte> target) override {
    if (position_ == end_ && refill_ != nullptr) {
      position_ = 0;
      end_ = std::max(get_as_int(env_, refill_), 0);
    }
    const size_t length = std::min<size_t>(target.size(), end_ - position_);
    array_.get(position_, target.first(length));
    position_ += static_cast<jint>(length);
    return length;
  }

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

core::LoadOptions load_options(JNIEnv* env, jbyteArray name, jbyteArray data_folder, jboolean optimize,
                               jint precision) {
  core::LoadOptions options{.name = read_bytes(env, name),
                            .optimize = optimize != JNI_FALSE,
                            .precision = static_cast<Precision>(precision)};
  if (data_folder != nullptr) options.data_folder = read_bytes(env, data_folder);
  return options;
}

jlong load_file(JNIEnv* env, jlong scope, jbyteArray path, jbyteArray name, jbyteArray data_folder,
                jboolean optimize, jint precision) {
  return to_java(Model::load(*pin<Scope>(from_java(scope)), std::filesystem::path(read_bytes(env, path)),
                             load_options(env, name, data_folder, optimize, precision)));
}

jlong load_bytes(JNIEnv* env, jlong scope, jbyteArray bytes, jobject refill, jbyteArray name,
                 jbyteArray data_folder, jboolean optimize, jint precision) {
  JavaBytes source(env, bytes, refill);
  return to_java(Model::load(*pin<Scope>(from_java(scope)), source,
                             load_options(env, name, data_folder, optimize, precision)));
}

void write_ports(PacketWriter& out, const std::vector<Port>& ports) {
  out.number(std::ssize(ports));
  for (const Port& port : ports) {
    out.string(port.name);
    out.number(static_cast<int64_t>(port.kind));
    out.number(static_cast<int64_t>(port.type));
    out.number(static_cast<int64_t>(port.key_type));
    out.number(port.is_optional ? 1 : 0);
    out.number(port.shape ? std::ssize(*port.shape) : -1);
    if (!port.shape) continue;
    for (const Dimension& dimension : *port.shape) {
      out.number(dimension.size);
      out.string(dimension.name);
    }
  }
}

jbyteArray model_info(JNIEnv* env, jlong handle) {
  const auto model = pin<Model>(from_java(handle));
  const ModelInfo& info = model->info();
  PacketWriter out;
  write_ports(out, info.inputs);
  write_ports(out, info.outputs);
  out.string(info.producer);
  out.string(info.producer_version);
  out.string(info.graph_name);
  out.string(info.domain);
  out.string(info.description);
  out.number(info.version.value_or(0));
  out.number(info.ir_version);
  out.number(std::ssize(info.opsets));
  for (const auto& [domain, version] : info.opsets) {
    out.string(domain);
    out.number(version);
  }
  out.number(std::ssize(info.metadata));
  for (const auto& [key, value] : info.metadata) {
    out.string(key);
    out.string(value);
  }
  return new_bytes(env, out.bytes());
}

jlongArray run(JNIEnv* env, jlong model, jlong scope, jlongArray values, jbyteArray names) {
  PacketReader reader(env, names);
  std::vector<core::NamedInput> inputs;
  for (const core::Handle value : read_handles(env, values)) inputs.push_back({reader.string(), value});
  std::vector<std::string_view> wanted;
  while (!reader.at_end()) wanted.push_back(reader.string());
  return Results(pin<Model>(from_java(model))->run(*pin<Scope>(from_java(scope)), inputs, wanted))
      .deliver(env);
}

void trim(JNIEnv* /*env*/, jlong model) { pin<Model>(from_java(model))->trim(); }

}  // namespace

Methods model_methods() {
  return {
      method<load_file>("loadFile", "(J[B[B[BZI)J"),
      method<load_bytes>("loadBytes", "(J[BLjava/util/function/IntSupplier;[B[BZI)J"),
      method<model_info>("modelInfo", "(J)[B"),
      method<run>("run", "(JJ[J[B)[J"),
      method<trim>("trim", "(J)V"),
  };
}

}  // namespace tenon::jni
