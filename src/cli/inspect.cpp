#include "cli/commands.h"
#include "cli/session.h"

namespace tenon::cli {

InspectReport inspect(const Options& options) {
  const Session session(options);
  const core::Model& model = session.model();
  return {model.account()->name(), model.info(), session.memory(), totals_by_operator(model.new_profile())};
}

}  // namespace tenon::cli
