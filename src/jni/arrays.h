#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jni/jvm.h"
#include "runtime/value_resource.h"

namespace tenon::jni {

/// A Java primitive array of any type. Data moves by region copies, which never hold up the collector and
/// which the JVM checks against the array's bounds.
class PrimitiveArray {
 public:
  /// `descriptor` is the JVM's letter for the component type, such as 'F'.
  PrimitiveArray(JNIEnv* env, jobject array, jchar descriptor);

  size_t width() const { return width_; }

  // `start` counts elements. The span covers a whole number of them.
  void get(jint start, std::span<std::byte> target) const;
  void set(jint start, std::span<const std::byte> source) const;

 private:
  JNIEnv* env_;
  jobject array_;
  jchar descriptor_;
  size_t width_;
};

std::string read_bytes(JNIEnv* env, jbyteArray array);
std::vector<int64_t> read_longs(JNIEnv* env, jlongArray array);
std::vector<core::Handle> read_handles(JNIEnv* env, jlongArray array);

/// Throws kInvalidArgument if no Java array is that long.
jbyteArray new_bytes(JNIEnv* env, size_t length);
jbyteArray new_bytes(JNIEnv* env, std::string_view bytes);
jlongArray new_longs(JNIEnv* env, std::span<const int64_t> values);

/// Values on their way to Java. Unless they get there they are closed, so a failed call leaves nothing.
class Results {
 public:
  Results() = default;
  explicit Results(std::vector<core::Pin<core::ValueResource>> values) : values_(std::move(values)) {}
  ~Results();
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  void add(core::Pin<core::ValueResource> value) { values_.push_back(std::move(value)); }

  /// For each value: its handle, its Form, its element type, its rank and its sizes.
  jlongArray deliver(JNIEnv* env);

 private:
  std::vector<core::Pin<core::ValueResource>> values_;
};

}  // namespace tenon::jni
