#include "jni/structures.h"
#include "runtime/model.h"

namespace tenon::jni {
namespace {

using core::Model;
using core::pin;
using core::Scope;

jlong load(JNIEnv* env, jlong scope, jbyteArray path, jbyteArray bytes, jobject refill, jbyteArray name,
           jbyteArray data_folder, jboolean optimize, jint precision) {
  core::LoadOptions options = load_options(env, name, data_folder);
  options.optimize = optimize != JNI_FALSE;
  options.precision = static_cast<Precision>(precision);
  const auto owner = pin<Scope>(from_java(scope));
  if (path != nullptr)
    return to_java(Model::load(*owner, std::filesystem::path(read_bytes(env, path)), options));
  JavaBytes source(env, bytes, refill);
  return to_java(Model::load(*owner, source, options));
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
  const RunArguments given(env, values, names);
  return Results(pin<Model>(from_java(model))->run(*pin<Scope>(from_java(scope)), given.inputs, given.wanted))
      .deliver(env);
}

void trim(JNIEnv* /*env*/, jlong model) { pin<Model>(from_java(model))->trim(); }

}  // namespace

Methods model_methods() {
  return {
      method<load>("load", "(J[B[BLjava/util/function/IntSupplier;[B[BZI)J"),
      method<model_info>("modelInfo", "(J)[B"),
      method<run>("run", "(JJ[J[B)[J"),
      method<trim>("trim", "(J)V"),
  };
}

}  // namespace tenon::jni
