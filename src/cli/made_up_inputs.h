#pragma once

#include "cli/options.h"
#include "cli/session.h"

namespace tenon::cli {

/// Gives the session every input that it needs and lacks. A size comes from --shape, from --dim, or from
/// another input with a dimension of the same name. Any other is 1, with a note on standard error.
void make_up_inputs(Session& session, const Options& options);

}  // namespace tenon::cli
