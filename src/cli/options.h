#pragma once

#include <string>
#include <vector>

#include "tenon/precision.h"

namespace tenon::cli {

/// The command line, as it was written. Each command reads the part that it takes.
struct Options {
  std::string model;
  std::string memory_limit;  ///< Empty for the default limit.
  std::string device = "cpu";
  Precision precision = Precision::kFloat32;
  int threads = 0;
  bool no_optimize = false;
  bool json = false;
  bool profile = false;

  std::vector<std::string> input_files;  ///< NAME=FILE
  std::vector<std::string> outputs;      ///< Empty for all.
  std::string output_folder;

  std::vector<std::string> shapes;      ///< NAME=1x128
  std::vector<std::string> dimensions;  ///< NAME=128
  int warmup_runs = 3;
  int runs = 0;  ///< 0 to go by `seconds`.
  double seconds = 2;
};

}  // namespace tenon::cli
