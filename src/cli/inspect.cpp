#include "cli/commands.h"
#include "cli/session.h"
#include "training/checkpoint.h"

namespace tenon::cli {

InspectReport inspect(const Options& options) {
  const Session session(options);
  const core::Model& model = session.model();
  const std::vector<StepProfile> steps = model.new_profile();
  return {model.account()->name(),   model.info(),     session.memory(),
          totals_by_operator(steps), session.device(), steps};
}

CheckpointReport inspect_checkpoint(const Options& options) {
  const Root root(options);
  const core::CheckpointContent content = core::read_checkpoint(options.model, root.scope->account());
  return {options.model, content.optimizer ? std::optional(content.optimizer->steps) : std::nullopt,
          core::describe_parameters(content), content.properties};
}

}  // namespace tenon::cli
