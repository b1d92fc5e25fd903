// Replays what the fuzzers have found, which is in folders named for their targets.

#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "support/paths.h"

namespace tenon::test {
namespace {

bool try_file(const std::string& target, const std::filesystem::path& file) {
  const std::string bytes = contents_of(file);
  return try_input(target, std::as_bytes(std::span(bytes)));
}

TEST(Fuzzing, ReachesTheReadersAndTheRun) {
  EXPECT_TRUE(try_file("onnx", test_model("mlp.onnx")));
  EXPECT_TRUE(try_file("graph", test_model("add.onnx")));
  EXPECT_TRUE(try_file("checkpoint", training_fixture("version1.checkpoint")));
  EXPECT_FALSE(try_file("npy", test_model("mlp.onnx")));
}

TEST(Fuzzing, PastFindingsGiveAResultOrAnOrdinaryError) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_from("TENON_FUZZ_CORPUS"))) {
    if (entry.is_directory()) continue;
    EXPECT_NO_THROW(try_file(entry.path().parent_path().filename(), entry.path())) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace tenon::test
