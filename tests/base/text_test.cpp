#include "base/text.h"

#include "base/checked.h"
#include "support/errors.h"

namespace tenon::core {
namespace {

using test::fails_with;

TEST(Text, AQuotedNameStaysOneHarmlessLine) {
  EXPECT_EQ(quote("Zoë 🦊"), "\"Zoë 🦊\"");
  EXPECT_EQ(quote("a\n\"b\"\x1b[2J\xff"), R"("a\n\"b\"\x1b[2J\xff")");
  EXPECT_EQ(quote(std::string(1000, 'x')), '"' + std::string(200, 'x') + "\"...");
}

TEST(Text, BracesInAnArgumentAreNotAPattern) { EXPECT_EQ(text("{} and {}", "{}", -3), "{} and -3"); }

TEST(Text, SizesAreReadAndPrintedInPowersOf1024) {
  const std::pair<const char*, size_t> sizes[] = {
      {"1000", 1000}, {"4k", 4096}, {"512M", 512U << 20U}, {"1.5 GiB", 3U << 29U}, {"2GB", 2U << 30U}};
  for (const auto& [written, bytes] : sizes) EXPECT_EQ(parse_bytes(written), bytes) << written;
  for (const char* bad : {"", "M", "0", "-1G", "12X", "1e3", "99999999T"}) {
    EXPECT_THAT([&] { parse_bytes(bad); }, fails_with(ErrorCode::kInvalidArgument, "is not a size")) << bad;
  }
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(25U << 19U), "12.5 MiB");
}

TEST(CheckedArithmetic, RefusesWhatOverflows) {
  const auto too_large = fails_with(ErrorCode::kInvalidArgument, "too large");
  EXPECT_EQ(checked_multiply<int64_t>(INT64_MAX / 2, 2), INT64_MAX - 1);
  EXPECT_THAT([] { checked_multiply<int64_t>(INT64_MAX / 2 + 1, 2); }, too_large);
  EXPECT_THAT([] { checked_add<int64_t>(INT64_MAX, 1); }, too_large);
  EXPECT_THAT([] { checked_subtract<int64_t>(INT64_MIN, 1); }, too_large);
}

}  // namespace
}  // namespace tenon::core
