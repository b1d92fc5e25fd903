#pragma once

#include <gmock/gmock.h>

#include "runtime/model.h"
#include "support/environment_test.h"
#include "support/errors.h"
#include "support/paths.h"
#include "support/test_source.h"
#include "support/threads.h"

namespace tenon::core {

using test::eventually;
using test::fails_with;
using test::race;
using test::test_model;

using Results = std::vector<Pin<ValueResource>>;

class RuntimeTest : public test::EnvironmentTest {
 protected:
  using EnvironmentTest::EnvironmentTest;

  static Pin<Model> load(Scope& scope, const std::string& file) {
    return Model::load(scope, test_model(file));
  }

  /// Small positive numbers, which slow.onnx returns as they are.
  static std::vector<float> ramp(int64_t count) {
    std::vector<float> elements(count);
    for (int64_t i = 0; i < count; ++i) elements[i] = static_cast<float>(i % 251) / 256;
    return elements;
  }

  static Handle make_ramp(Scope& scope, const Shape& shape) {
    return make_tensor(scope, shape, ramp(checked_element_count(shape)))->handle();
  }

  static Results run(const Model& model, Scope& scope, std::initializer_list<NamedInput> inputs,
                     std::initializer_list<std::string_view> wanted = {}) {
    return model.run(scope, inputs, wanted);
  }

  /// The first output's elements. All the outputs are closed.
  static std::vector<float> take_floats(const Results& outputs) {
    std::vector<float> elements = elements_of<float>(*outputs.at(0));
    for (const auto& output : outputs) close(output->handle());
    return elements;
  }

  /// A scope whose blocks all come from `source`.
  Pin<Scope> scope_on_source(std::string name, size_t limit = kNoLimit) {
    return root().new_child({.name = std::move(name), .limit = limit, .allocator = allocator_});
  }

  const std::shared_ptr<test::TestSource> source = std::make_shared<test::TestSource>();

 private:
  const Handle allocator_ =
      AllocatorResource::make(root(), std::make_shared<Allocator>("test", source))->handle();
};

}  // namespace tenon::core
