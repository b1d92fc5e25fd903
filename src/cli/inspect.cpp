#include "cli/commands.h"
#include "cli/session.h"

namespace tenon::cli {

InspectReport inspect(const Options& options) {
  const Session session(options);
  const core::Model& model = session.model();
  const std::vector<StepProfile> steps = model.new_profile();
  return {model.account()->name(),   model.info(),     session.memory(),
          totals_by_operator(steps), session.device(), steps};
}

}  // namespace tenon::cli
