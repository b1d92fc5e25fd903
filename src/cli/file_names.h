#pragma once

#include <map>
#include <string>
#include <vector>

#include "tenon/model_info.h"

namespace tenon::cli {

/// By output name, a file name without its extension that is safe in a shell and on any file system: only
/// ASCII letters, digits and "_-.", with no "." or "-" first. No two are equal, even ignoring case, and an
/// output whose name is safe as it stands gets first claim to it.
std::map<std::string, std::string> file_stems(const std::vector<Port>& outputs);

}  // namespace tenon::cli
