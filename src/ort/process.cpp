#include "ort/process.h"

#include <dlfcn.h>
#include <jni.h>

#include "memory/default_limit.h"
#include "runtime/environment.h"

namespace tenon::core::ort {
namespace {

/// Runtime.maxMemory() if this is a Java thread, and otherwise 0.
size_t java_heap_bytes() {
  const auto list =
      reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(dlsym(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs"));
  JavaVM* vm = nullptr;
  jsize count = 0;
  JNIEnv* env = nullptr;
  if (list == nullptr || list(&vm, 1, &count) != JNI_OK || count == 0 ||
      vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_8) != JNI_OK ||
      env->PushLocalFrame(2) != JNI_OK)
    return 0;
  jclass type = env->FindClass("java/lang/Runtime");
  jobject runtime =
      env->CallStaticObjectMethod(type, env->GetStaticMethodID(type, "getRuntime", "()Ljava/lang/Runtime;"));
  const jlong bytes =
      env->ExceptionCheck() ? 0 : env->CallLongMethod(runtime, env->GetMethodID(type, "maxMemory", "()J"));
  const bool has_failed = env->ExceptionCheck();
  env->PopLocalFrame(nullptr);
  return has_failed ? 0 : bytes;
}

const Process* open_process() {
  set_host_heap_bytes(java_heap_bytes());
  // Sessions bring their own threads and logs.
  Pin<Scope> root = Environment::open({.name = "onnxruntime", .threads = 1, .log_level = LogLevel::kOff});
  const AccountRef account = root->account();
  return new Process{
      .root = std::move(root),
      .tensors = account_for_kind(account, "tensors that the application made"),
      .allocations = account_for_kind(account, "allocations"),
      .small_objects = account_for_kind(account, "options and descriptions"),
      .reserve = std::make_shared<Account>(
          nullptr, Account::Options{.noun = "reserve", .name = "descriptions", .limit = 1 << 20})};
}

}  // namespace

const Process& Process::get() {
  static const Process* const process = open_process();
  return *process;
}

AccountRef account_for_kind(const AccountRef& parent, std::string kind) {
  return std::make_shared<Account>(parent, Account::Options{.noun = "unreleased", .name = std::move(kind)});
}

SharedScope::~SharedScope() { close(scope_->handle()); }

}  // namespace tenon::core::ort
