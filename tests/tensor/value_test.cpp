#include "tensor/value.h"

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

TEST_F(Values, AShapeThatNoMemoryCouldHoldIsRefused) {
  for (const Shape& shape : {Shape{-1}, Shape{1LL << 40, 1LL << 40}, Shape{0, 1LL << 40, 1LL << 40}}) {
    EXPECT_THAT([&] { Tensor::allocate(account(), kFloat32, shape); },
                fails_with(ErrorCode::kInvalidArgument));
  }
  EXPECT_THAT([] { Shape::filled(kMaxRank + 1, 1); }, fails_with(ErrorCode::kUnsupported, "at most 12 axes"));
}

}  // namespace
}  // namespace tenon::core
