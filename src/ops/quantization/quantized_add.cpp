#include "graph/registry.h"
#include "ops/common/tensors.h"
#include "ops/quantization/byte_coding.h"

namespace tenon::core {
namespace {

/// DequantizeLinear of two tensors, Add and QuantizeLinear in one pass. Only a pass makes it.
class QuantizedAdd final : public Operator {
 public:
  void infer(ShapeContext& context) const override {
    context.set_type(0, check_byte_coding(context, kYScale));
    for (const int codes : {kA, kB}) context.type(codes, {check_byte_coding(context, codes + 1)});
    context.set_shape(0, broadcast(context.shape(kA), context.shape(kB)));
  }

  void run(RunContext& context) const override {
    Tensor& y = context.output(0);
    const Tensor a = expanded(context, context.input(kA), y.shape());
    const Tensor b = expanded(context, context.input(kB), y.shape());
    const std::array codings{byte_coding(context, kAScale), byte_coding(context, kBScale),
                             byte_coding(context, kYScale)};
    context.parallel().for_ranges(y.size(), 0.2, [&](int64_t begin, int64_t end, int) {
      kernels::add_bytes(a.data<uint8_t>() + begin, codings[0], b.data<uint8_t>() + begin, codings[1],
                         end - begin, codings[2], y.data<uint8_t>() + begin);
    });
  }

 private:
  enum Input : uint8_t { kA, kAScale, kAZero, kB, kBScale, kBZero, kYScale, kYZero };
};

}  // namespace

void add_quantized_add(Registry& registry) {
  registry.add<QuantizedAdd>("QuantizedAdd", {.domain = kTenonDomain, .inputs = 8});
}

}  // namespace tenon::core
