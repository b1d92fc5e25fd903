#include "tensor/value.h"

#include <numeric>

#include "support/environment_test.h"
#include "support/errors.h"

namespace tenon::core {
namespace {

using test::fails_with;

class Values : public test::EnvironmentTest {
 protected:
  Value number(int64_t value) const { return Tensor::copy_of(account(), kInt64, {}, &value); }
  Value no_items() const {
    return Value::sequence(account(), kInt64, 0, [](size_t) { return Value(); });
  }

  static std::vector<int64_t> numbers_in(const Value& sequence) {
    std::vector<int64_t> numbers;
    for (const Value& item : sequence.items()) numbers.push_back(*item.tensor().data<int64_t>());
    return numbers;
  }
};

TEST_F(Values, AppendingLeavesEarlierSequencesAsTheyWere) {
  const Value one = no_items().appended(account(), number(1));
  const Value two = one.appended(account(), number(2));
  const Value fork = one.appended(account(), number(3));
  EXPECT_THAT(numbers_in(one), testing::ElementsAre(1));
  EXPECT_THAT(numbers_in(two), testing::ElementsAre(1, 2));
  EXPECT_THAT(numbers_in(fork), testing::ElementsAre(1, 3));
  EXPECT_THAT(numbers_in(Value(one).owned_by(account())), testing::ElementsAre(1));
}

TEST_F(Values, AppendingSeldomCopiesTheList) {
  const Value item = number(7);
  Value sequence = no_items();
  int copies = 0;
  for (int i = 0; i < 10'000; ++i) {
    Value longer = sequence.appended(account(), item);
    copies += longer.items().data() != sequence.items().data() ? 1 : 0;
    sequence = std::move(longer);
  }
  EXPECT_LT(copies, 20);
}

TEST_F(Values, ATableIsASequenceOfMapsAtTheCostOfItsNumbers) {
  constexpr int64_t kRows = 10'000;
  std::vector<float> scores(2 * kRows);
  std::iota(scores.begin(), scores.end(), 0.0F);
  const size_t before = account()->live_bytes();
  const Value table =
      Value::table(account(), Tensor::copy_of<int64_t>(account(), {2}, std::vector<int64_t>{7, 9}),
                   Tensor::copy_of<float>(account(), {kRows, 2}, scores))
          .owned_by(account());
  EXPECT_LT(account()->live_bytes() - before, 10 * kRows);
  EXPECT_EQ(to_string(table), "sequence of 10000 float32");
  EXPECT_EQ(table.key_type(), kInt64);
  const Value last = table.item(account(), kRows - 1);
  EXPECT_THAT(last.map_keys().elements<int64_t>(), testing::ElementsAre(7, 9));
  EXPECT_THAT(last.map_values().elements<float>(), testing::ElementsAre(19'998, 19'999));
  EXPECT_THAT([&] { table.item(account(), kRows); }, fails_with(ErrorCode::kInvalidArgument, "out of range"));
  EXPECT_THAT([&] { table.items(); }, fails_with(ErrorCode::kInvalidArgument, "of maps"));
}

TEST_F(Values, AShapeThatNoMemoryCouldHoldIsRefused) {
  for (const Shape& shape : {Shape{-1}, Shape{1LL << 40, 1LL << 40}, Shape{0, 1LL << 40, 1LL << 40}}) {
    EXPECT_THAT([&] { Tensor::allocate(account(), kFloat32, shape); },
                fails_with(ErrorCode::kInvalidArgument));
  }
  EXPECT_THAT([] { Shape::filled(kMaxRank + 1, 1); }, fails_with(ErrorCode::kUnsupported, "at most 12 axes"));
}

}  // namespace
}  // namespace tenon::core
