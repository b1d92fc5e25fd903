#include "ops/indexing/order_keys.h"

#include <bit>
#include <cmath>

#include "ops/common/map_elements.h"

namespace tenon::core {

Tensor order_keys(RunContext& context, const Tensor& x) {
  constexpr uint64_t kSign = uint64_t{1} << 63U;
  Tensor keys = context.temporary(kUint64, x.shape());
  if (arithmetic_type(x.type()) == kFloat32 || x.type() == kFloat64) {
    map_elements<uint64_t, double>(context.parallel(), {&x}, keys, 1, [](double value) {
      const auto bits = std::bit_cast<uint64_t>(value);
      return std::isnan(value) ? ~uint64_t{0} : value < 0 ? ~bits : bits | kSign;
    });
  } else {
    map_elements<uint64_t, uint64_t>(
        context.parallel(), {&x}, keys, 1,
        [flip = x.type() == kUint64 ? 0 : kSign](uint64_t value) { return value ^ flip; });
  }
  return keys;
}

}  // namespace tenon::core
