#pragma once

#include <random>
#include <vector>

#include "memory/workspace.h"
#include "support/environment_test.h"

namespace tenon::kernels {

class KernelTest : public test::EnvironmentTest {
 protected:
  KernelTest() : EnvironmentTest({.threads = 3}) {}

  std::vector<float> noise(int64_t count, float bound = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-bound, bound)(random);
    return values;
  }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the draws are meant to repeat
  core::Workspace workspace{account()};
  core::Scratch scratch{workspace};
  const core::Parallel one_thread;
  const core::Parallel threads{pool(), {}};
};

}  // namespace tenon::kernels
