#include "graph/builder.h"

namespace tenon::core {
namespace {

class Identity final : public ExpandedOperator {
  void build(Expansion& expansion) const override { expansion.set_output(0, expansion.input(0)); }
};

}  // namespace

void add_identity(Registry& registry) { registry.add<Identity>("Identity"); }

}  // namespace tenon::core
