#include "jni/jvm.h"

#include "base/error.h"
#include "jni/arrays.h"

namespace tenon::jni {
namespace {

// Written once, in JNI_OnLoad. The reference is weak so that the class loader can be collected.
JavaVM* java_vm = nullptr;
jweak native_class = nullptr;
jmethodID make_error = nullptr;
jmethodID write_log = nullptr;
jmethodID int_supplier_get = nullptr;

void bind(JNIEnv* env) {
  jclass native = env->FindClass("dev/tenon/internal/Native");
  check(env);
  make_error = env->GetStaticMethodID(native, "error", "(I[B)Ljava/lang/RuntimeException;");
  check(env);
  write_log = env->GetStaticMethodID(native, "log", "(I[B)V");
  check(env);
  native_class = env->NewWeakGlobalRef(native);
  check(env);
  jclass supplier = env->FindClass("java/util/function/IntSupplier");
  check(env);
  int_supplier_get = env->GetMethodID(supplier, "getAsInt", "()I");
  check(env);
  for (const Methods& methods :
       {scope_methods(), tensor_methods(), container_methods(), model_methods(), operator_methods(),
        prepared_methods(), network_methods(), trainer_methods(), checkpoint_methods()}) {
    env->RegisterNatives(native, methods.data(), static_cast<jint>(methods.size()));
    check(env);
  }
}

void raise(JNIEnv* env, jclass native, ErrorCode code, std::string_view message) {
  jobject exception =
      env->CallStaticObjectMethod(native, make_error, static_cast<jint>(code), new_bytes(env, message));
  check(env);
  env->Throw(static_cast<jthrowable>(exception));
}

}  // namespace

void raise_current(JNIEnv* env, jclass native) noexcept {
  if (env->ExceptionCheck() != JNI_FALSE) return;
  try {
    const Error error = core::current_error();
    raise(env, native, error.code(), error.what());
  } catch (...) {
    // Memory ran out for the message itself: in Java, which has said so, or here.
    if (env->ExceptionCheck() != JNI_FALSE) return;
    jclass type = env->FindClass("java/lang/OutOfMemoryError");
    if (type != nullptr) env->ThrowNew(type, "the process is out of native memory");
  }
}

void log_to_java(LogLevel level, std::string_view line) {
  // Lines come from the thread of a call, so it is attached. It may be unwinding from a Java exception.
  JNIEnv* env = nullptr;
  if (java_vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return;
  if (env->ExceptionCheck() != JNI_FALSE) return;
  try {
    jbyteArray bytes = new_bytes(env, line);
    env->CallStaticVoidMethod(static_cast<jclass>(native_class), write_log, static_cast<jint>(level), bytes);
    env->DeleteLocalRef(bytes);
    check(env);
  } catch (const PendingException&) {
    env->ExceptionClear();
  }
}

jint get_as_int(JNIEnv* env, jobject supplier) {
  const jint result = env->CallIntMethod(supplier, int_supplier_get);
  check(env);
  return result;
}

}  // namespace tenon::jni

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  try {
    tenon::jni::java_vm = vm;
    tenon::jni::bind(env);
    return JNI_VERSION_10;
  } catch (...) {
    return JNI_ERR;
  }
}
