#include "formats/streamed_file.h"

#include <numeric>

#include "support/environment_test.h"

namespace tenon::core {
namespace {

class StreamedFiles : public test::EnvironmentTest {
 protected:
  static constexpr size_t kParts = 20;
  static constexpr size_t kPartNumbers = 100'003;

  StreamedFiles() { std::iota(numbers.begin(), numbers.end(), 0); }

  void expect_part(size_t index) {
    std::vector<uint64_t> part(kPartNumbers);
    ASSERT_TRUE(file.read(index * kPartNumbers * sizeof(uint64_t), std::as_writable_bytes(std::span(part))));
    EXPECT_TRUE(std::ranges::equal(part, std::span(numbers).subspan(index * kPartNumbers, kPartNumbers)));
  }

  std::vector<uint64_t> numbers = std::vector<uint64_t>(kParts * kPartNumbers);
  int openings = 0;
  StreamedFile file{[this] {
                      ++openings;
                      return std::make_unique<MemoryBytes>(std::as_bytes(std::span(numbers)));
                    },
                    account()};
};

TEST_F(StreamedFiles, InOrderHoldLittle) {
  for (size_t index = 0; index < kParts; ++index) expect_part(index);
  EXPECT_LT(account()->peak_bytes(), 3U << 20);
  std::byte past{};
  EXPECT_FALSE(file.read(file.length(), {&past, 1}));
}

TEST_F(StreamedFiles, BackwardsAreReadOnce) {
  for (size_t index = kParts; index-- > 0;) expect_part(index);
  EXPECT_EQ(openings, 1);
}

TEST_F(StreamedFiles, WithSharedBytesAreReadTwiceAtMost) {
  for (size_t index = 0; index < 3 * kParts; ++index) expect_part(index * 7 % kParts);
  EXPECT_EQ(openings, 2);
}

}  // namespace
}  // namespace tenon::core
