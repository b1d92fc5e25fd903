#include "jni/arrays.h"

#include <limits>

namespace tenon::jni {
namespace {

/// Numbered as dev.tenon.Values.Form.
enum class Form : uint8_t { kNone, kTensor, kSequence, kMap, kSequenceOfMaps };

Form form_of(const core::Value& value) {
  switch (value.kind()) {
    case ValueKind::kTensor: return Form::kTensor;
    case ValueKind::kMap: return Form::kMap;
    case ValueKind::kSequence:
      return value.key_type() != ElementType::kUndefined ? Form::kSequenceOfMaps : Form::kSequence;
    case ValueKind::kNone: break;
  }
  return Form::kNone;
}

jsize array_length(size_t length) {
  core::require(length <= std::numeric_limits<jsize>::max(), "{} elements are too many for a Java array",
                length);
  return static_cast<jsize>(length);
}

template <typename Array, typename Element>
struct Regions {
  using ArrayType = Array;
  using Type = Element;

  void (JNIEnv::*get)(Array, jsize, jsize, Element*);
  void (JNIEnv::*set)(Array, jsize, jsize, const Element*);
};

template <typename Array, typename Element>
Regions(void (JNIEnv::*)(Array, jsize, jsize, Element*),
        void (JNIEnv::*)(Array, jsize, jsize, const Element*)) -> Regions<Array, Element>;

template <typename Visitor>
auto visit_regions(jchar descriptor, const Visitor& visitor) {
  switch (descriptor) {
    case 'Z': return visitor(Regions{&JNIEnv::GetBooleanArrayRegion, &JNIEnv::SetBooleanArrayRegion});
    case 'B': return visitor(Regions{&JNIEnv::GetByteArrayRegion, &JNIEnv::SetByteArrayRegion});
    case 'S': return visitor(Regions{&JNIEnv::GetShortArrayRegion, &JNIEnv::SetShortArrayRegion});
    case 'I': return visitor(Regions{&JNIEnv::GetIntArrayRegion, &JNIEnv::SetIntArrayRegion});
    case 'J': return visitor(Regions{&JNIEnv::GetLongArrayRegion, &JNIEnv::SetLongArrayRegion});
    case 'F': return visitor(Regions{&JNIEnv::GetFloatArrayRegion, &JNIEnv::SetFloatArrayRegion});
    case 'D': return visitor(Regions{&JNIEnv::GetDoubleArrayRegion, &JNIEnv::SetDoubleArrayRegion});
    default: core::fail(ErrorCode::kInternal, "unknown array descriptor {}", descriptor);
  }
}

}  // namespace

PrimitiveArray::PrimitiveArray(JNIEnv* env, jobject array, jchar descriptor)
    : env_(env),
      array_(array),
      descriptor_(descriptor),
      width_(visit_regions(descriptor, []<typename R>(R) { return sizeof(typename R::Type); })) {}

void PrimitiveArray::get(jint start, std::span<std::byte> target) const {
  visit_regions(descriptor_, [&]<typename R>(R regions) {
    (env_->*regions.get)(static_cast<typename R::ArrayType>(array_), start,
                         array_length(target.size() / width_),
                         reinterpret_cast<typename R::Type*>(target.data()));
  });
  check(env_);
}

void PrimitiveArray::set(jint start, std::span<const std::byte> source) const {
  visit_regions(descriptor_, [&]<typename R>(R regions) {
    (env_->*regions.set)(static_cast<typename R::ArrayType>(array_), start,
                         array_length(source.size() / width_),
                         reinterpret_cast<const typename R::Type*>(source.data()));
  });
  check(env_);
}

std::string read_bytes(JNIEnv* env, jbyteArray array) {
  std::string bytes(env->GetArrayLength(array), 0);
  PrimitiveArray(env, array, 'B').get(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::vector<int64_t> read_longs(JNIEnv* env, jlongArray array) {
  std::vector<int64_t> values(env->GetArrayLength(array));
  PrimitiveArray(env, array, 'J').get(0, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<core::Handle> read_handles(JNIEnv* env, jlongArray array) {
  std::vector<core::Handle> handles(env->GetArrayLength(array));
  PrimitiveArray(env, array, 'J').get(0, std::as_writable_bytes(std::span(handles)));
  return handles;
}

jbyteArray new_bytes(JNIEnv* env, size_t length) {
  jbyteArray array = env->NewByteArray(array_length(length));
  check(env);
  return array;
}

jbyteArray new_bytes(JNIEnv* env, std::string_view bytes) {
  jbyteArray array = new_bytes(env, bytes.size());
  PrimitiveArray(env, array, 'B').set(0, std::as_bytes(std::span(bytes)));
  return array;
}

jlongArray new_longs(JNIEnv* env, std::span<const int64_t> values) {
  jlongArray array = env->NewLongArray(array_length(values.size()));
  check(env);
  PrimitiveArray(env, array, 'J').set(0, std::as_bytes(values));
  return array;
}

Results::~Results() {
  for (const auto& value : values_) core::close(value->handle());
}

jlongArray Results::deliver(JNIEnv* env) {
  std::vector<int64_t> fields;
  for (const auto& resource : values_) {
    const core::Value& value = resource->value();
    const core::Shape shape = value.is_tensor() ? value.tensor().shape() : core::Shape();
    fields.insert(fields.end(), {to_java(resource), static_cast<int64_t>(form_of(value)),
                                 static_cast<int64_t>(value.type()), shape.size()});
    fields.insert(fields.end(), shape.begin(), shape.end());
  }
  jlongArray array = new_longs(env, fields);
  values_.clear();
  return array;
}

}  // namespace tenon::jni
