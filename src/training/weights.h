#pragma once

#include <string>
#include <vector>

#include "formats/checkpoint_file.h"
#include "formats/onnx_file.h"

namespace tenon::core {

/// PyTorch's TorchScript exporter stores weights that happen to be equal once, and names the others through
/// Identity nodes. This gives each its own storage again, so that they can part ways.
void untie_equal_weights(OnnxFile& file);

struct ChosenParameters {
  std::vector<Parameter> parameters;
  std::vector<std::string> aliases;  ///< As ParameterInfo has them.
};

/// Takes the float32 initializers out of the file. Those that `loss` depends on are trained if they are among
/// `always`, or match one of `patterns`, or, with no pattern, look like weights. Throws if a pattern matches
/// none.
ChosenParameters take_parameters(OnnxFile& file, const Port& loss, const std::vector<std::string>& patterns,
                                 const std::vector<std::string>& always);

}  // namespace tenon::core
