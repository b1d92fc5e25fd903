#include "jni/structures.h"
#include "training/trainer.h"

namespace tenon::jni {
namespace {

using core::Network;
using core::pin;
using core::Trainer;
using core::ValueResource;

/// Returns the ports of the values that `change(network)` names.
template <typename Change>
jbyteArray compose(JNIEnv* env, jlong trainer, const Change& change) {
  std::vector<Port> ports;
  pin<Trainer>(from_java(trainer))->compose([&](Network& network) {
    for (const std::string& name : std::vector<std::string>{change(network)})
      ports.push_back(network.describe(name));
  });
  PacketWriter out;
  write_ports(out, ports);
  return new_bytes(env, out.bytes());
}

jbyteArray value(JNIEnv* env, jlong trainer, jbyteArray name) {
  return compose(env, trainer, [&](Network&) { return read_bytes(env, name); });
}

jbyteArray input(JNIEnv* env, jlong trainer, jbyteArray name, jint type, jlongArray shape) {
  return compose(env, trainer, [&](Network& network) {
    network.add_input(read_bytes(env, name), core::element_type_from_onnx(type),
                      core::Shape(read_longs(env, shape)));
    return read_bytes(env, name);
  });
}

jbyteArray tensor(JNIEnv* env, jlong trainer, jbyteArray name, jlong handle) {
  const auto given = pin<ValueResource>(from_java(handle));
  return compose(env, trainer, [&](Network& network) {
    if (name == nullptr) return network.add_constant(given->value().tensor());
    network.add_parameter(read_bytes(env, name), given->value().tensor());
    return read_bytes(env, name);
  });
}

jbyteArray call(JNIEnv* env, jlong trainer, jbyteArray packet, jint output_count) {
  PacketReader reader(env, packet);
  Network::Call request{.inputs = reader.list([&] { return std::string(reader.string()); }),
                        .output_count = output_count};
  request.domain = reader.string();
  request.op_type = reader.string();
  std::vector<core::Pin<ValueResource>> pins;
  request.attributes = read_attributes(reader, *pin<Trainer>(from_java(trainer)), pins);
  return compose(env, trainer, [&](Network& network) { return network.add_node(request); });
}

jbyteArray linear(JNIEnv* env, jlong trainer, jbyteArray name, jbyteArray x, jlong outputs) {
  return compose(env, trainer, [&](Network& network) {
    return network.add_linear(read_bytes(env, name), read_bytes(env, x), outputs);
  });
}

void output(JNIEnv* env, jlong trainer, jbyteArray name, jbyteArray of) {
  pin<Trainer>(from_java(trainer))->compose([&](Network& network) {
    network.add_output(read_bytes(env, name), read_bytes(env, of));
  });
}

}  // namespace

Methods network_methods() {
  return {
      method<value>("networkValue", "(J[B)[B"),      method<input>("networkInput", "(J[BI[J)[B"),
      method<tensor>("networkTensor", "(J[BJ)[B"),   method<call>("networkCall", "(J[BI)[B"),
      method<linear>("networkLinear", "(J[B[BJ)[B"), method<output>("networkOutput", "(J[B[B)V"),
  };
}

}  // namespace tenon::jni
