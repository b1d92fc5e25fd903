#include <unistd.h>

#include <fstream>
#include <sstream>

#include "runtime/fixtures.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;

class BadInput : public RuntimeTest {
 protected:
  /// The run fails as `matcher` says, leaves no bytes, and leaves the model giving what it gave before.
  template <typename Matcher>
  void expect_refusal(const Model& model, std::initializer_list<NamedInput> good,
                      std::initializer_list<NamedInput> bad, const Matcher& matcher,
                      std::initializer_list<std::string_view> wanted = {}) {
    const std::vector<float> expected = take_floats(run(model, root(), good));
    model.trim();
    const size_t before = account()->live_bytes();
    EXPECT_THAT([&] { run(model, root(), bad, wanted); }, matcher);
    EXPECT_EQ(take_floats(run(model, root(), good)), expected);
    model.trim();
    EXPECT_EQ(account()->live_bytes(), before);
  }

  static auto invalid(const std::string& text) { return fails_with(ErrorCode::kInvalidArgument, text); }
};

TEST_F(BadInput, AWrongName) {
  const Pin<Model> model = load(root(), "add.onnx");
  const Handle x = make_ramp(root(), {3});
  const auto good = {NamedInput{"a", x}, NamedInput{"b", x}};
  expect_refusal(*model, good, {{"a", x}, {"c", x}}, AllOf(invalid("\"c\""), invalid("\"b\"")));
  expect_refusal(*model, good, {{"a", x}}, invalid("\"b\""));
  expect_refusal(*model, good, {{"a", x}, {"b", x}, {"a", x}}, invalid("\"a\""));
  expect_refusal(*model, good, good, AllOf(invalid("\"total\""), invalid("\"product\"")), {"total"});
}

TEST_F(BadInput, AWrongTypeRankOrSize) {
  const Pin<Model> model = load(root(), "mlp.onnx");
  const auto good = {NamedInput{"x", make_ramp(root(), {2, 20})}};
  const auto got = [](const std::string& what) {
    return invalid("input \"x\": expected float32 [batch, 20], got " + what);
  };
  const Handle integers = make_tensor(root(), {1, 20}, std::vector<int64_t>(20))->handle();
  expect_refusal(*model, good, {{"x", integers}}, got("int64 [1, 20]"));
  expect_refusal(*model, good, {{"x", make_ramp(root(), {20})}}, got("float32 [20]"));
  expect_refusal(*model, good, {{"x", make_ramp(root(), {2, 21})}}, got("float32 [2, 21]"));
}

TEST_F(BadInput, SizesThatDisagree) {
  const Pin<Model> model = load(root(), "add.onnx");
  const Handle three = make_ramp(root(), {3});
  expect_refusal(*model, {{"a", three}, {"b", three}}, {{"a", three}, {"b", make_ramp(root(), {5})}},
                 AllOf(invalid("3"), invalid("5")));
}

TEST_F(BadInput, AnIndexOutOfRange) {
  const Pin<Model> model = load(root(), "gather.onnx");
  const auto indices = [&](int64_t last) { return make_tensor<int64_t>(root(), {2}, {-10, last})->handle(); };
  for (const int64_t index : {int64_t{10}, int64_t{-11}, INT64_MAX, INT64_MIN}) {
    expect_refusal(*model, {{"indices", indices(9)}}, {{"indices", indices(index)}},
                   AllOf(invalid(text("{}", index)), invalid("Gather")));
  }
}

class BadModel : public RuntimeTest {
 protected:
  BadModel() { fs::create_directories(folder); }
  ~BadModel() override {
    fs::remove_all(folder);
    EXPECT_EQ(account()->live_bytes(), before_) << account()->dump();
  }

  static std::string contents_of(const std::string& file) {
    return (std::ostringstream() << std::ifstream(test_model(file), std::ios::binary).rdbuf()).str();
  }

  Pin<Model> load_bytes(std::string_view bytes) {
    MemoryBytes source_bytes(std::as_bytes(std::span(bytes)));
    return Model::load(root(), source_bytes);
  }

  fs::path save(const std::string& name, std::string_view bytes) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  const fs::path folder = fs::path(testing::TempDir()) / text("tenon-bad-model-{}", getpid());

 private:
  const size_t before_ = account()->live_bytes();
};

TEST_F(BadModel, AFileCutAtAnyByte) {
  const std::string whole = contents_of("mlp.onnx");
  for (size_t length = 0; length < whole.size();
       length += length < 400 || length > whole.size() - 200 ? 1 : 37) {
    ASSERT_THAT([&] { load_bytes(std::string_view(whole).substr(0, length)); },
                fails_with(ErrorCode::kInvalidModel))
        << "cut to " << length;
  }
  EXPECT_THAT([&] { Model::load(root(), save("cut.onnx", whole.substr(0, 3000))); },
              AllOf(fails_with(ErrorCode::kInvalidModel, "truncated"),
                    fails_with(ErrorCode::kInvalidModel, "cut.onnx")));
}

TEST_F(BadModel, SomethingElseSavedAsOne) {
  const std::pair<const char*, const char*> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:759c3cd2\nsize 90387606\n", "Git LFS"},
      {"<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML"},
      {"\n  <html lang=\"en\"></html>", "HTML"},
      {"", "empty"}};
  for (const auto& [bytes, cause] : cases) {
    const fs::path file = save("model.onnx", bytes);
    EXPECT_THAT([&] { Model::load(root(), file); }, fails_with(ErrorCode::kInvalidModel, cause));
  }
}

TEST_F(BadModel, APathThatIsNoFile) {
  EXPECT_THAT([&] { Model::load(root(), folder / "absent.onnx"); },
              fails_with(ErrorCode::kIo, "absent.onnx"));
  EXPECT_THAT([&] { Model::load(root(), folder); }, fails_with(ErrorCode::kIo, "directory"));
}

TEST_F(BadModel, ADataFileThatIsMissingOrShort) {
  const std::string model = contents_of("mlp_external.onnx");
  const fs::path file = save("model.onnx", model);
  const auto names_it = testing::ThrowsMessage<Error>(testing::HasSubstr("mlp_external.data"));
  EXPECT_THAT([&] { Model::load(root(), file); }, names_it);
  EXPECT_THAT([&] { load_bytes(model); }, names_it);
  save("mlp_external.data", contents_of("mlp_external.data").substr(0, 5500));
  EXPECT_THAT([&] { Model::load(root(), file); }, names_it);
}

TEST_F(BadModel, UnsupportedOperatorsAreAllListed) {
  EXPECT_THAT([&] { load(root(), "unsupported.onnx"); },
              AllOf(fails_with(ErrorCode::kUnsupported, "Foo"), fails_with(ErrorCode::kUnsupported, "Bar"),
                    fails_with(ErrorCode::kUnsupported, "com.example")));
}

TEST_F(BadModel, AnyOneByteChangedGivesAModelOrAnError) {
  const std::string whole = contents_of("gather.onnx");
  const Handle indices = make_tensor<int64_t>(root(), {2}, {0, 9})->handle();
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const int bits : {0x01, 0x10, 0x80, 0xFF}) {
      std::string damaged = whole;
      damaged[at] = static_cast<char>(damaged[at] ^ bits);
      const Pin<Scope> scope = root().new_child({.name = "attempt", .limit = 1 << 20});
      try {
        MemoryBytes bytes(std::as_bytes(std::span(damaged)));
        run(*Model::load(*scope, bytes), *scope, {{"indices", indices}});
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal) << "byte " << at << ": " << error.what();
        ++refused;
      }
      close(scope->handle());
    }
  }
  EXPECT_GT(refused, 100);
  close(indices);
}

TEST_F(BadModel, ALoadedOneNoLongerNeedsItsFiles) {
  const Pin<Scope> scope = root().new_child({"request"});
  save("mlp_external.data", contents_of("mlp_external.data"));
  const Pin<Model> model = Model::load(*scope, save("model.onnx", contents_of("mlp_external.onnx")));
  save("mlp_external.data", "");
  save("model.onnx", "");
  const Handle x = make_ramp(*scope, {3, 20});
  EXPECT_EQ(take_floats(run(*model, *scope, {{"x", x}})),
            take_floats(run(*load(*scope, "mlp.onnx"), *scope, {{"x", x}})));
  close(scope->handle());
}

}  // namespace
}  // namespace tenon::core
