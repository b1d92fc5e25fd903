#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "formats/byte_source.h"
#include "formats/external_data.h"
#include "graph/attributes.h"

namespace tenon::core {

// An ONNX file as it is written, with names in place of links. Opsets and functions may come after the
// graph in the file, so nothing can be resolved until all of it has been read.

struct OnnxGraph;

struct OnnxAttribute {
  std::string name;
  Attribute value;
  std::shared_ptr<const OnnxGraph> graph;  ///< If set, it stands in place of `value`.
  std::string reference;  ///< In a function: the caller's attribute that stands in place of both.
  int declared_type = 0;
};

struct OnnxNode {
  std::string name;
  std::string domain;
  std::string op_type;
  std::string overload;
  std::vector<std::string> inputs;  ///< Empty for an absent one.
  std::vector<std::string> outputs;
  std::vector<OnnxAttribute> attributes;
  int opset = 0;  ///< Set only for a node that Tenon has added, and that the model's own opset can't express.
};

using Metadata = std::map<std::string, std::string>;

struct OnnxGraph {
  std::string name;
  std::string description;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, Tensor>> initializers;
  std::vector<OnnxNode> nodes;
  // Where exporters note what each initializer was made from.
  Metadata metadata;
  std::map<std::string, Metadata> initializer_metadata;
};

using Opsets = std::map<std::string, int>;

struct OnnxFunction {
  std::string domain;
  std::string overload;
  OnnxGraph body;                       ///< Its name is the function's, and its ports have only names.
  std::vector<std::string> attributes;  ///< Those that have no default.
  std::vector<OnnxAttribute> defaults;
  Opsets opsets;
};

struct OnnxFile {
  Charge charge;   ///< For the names and lists.
  ModelInfo info;  ///< An input that has an initializer is a constant, and is not listed.
  OnnxGraph graph;
  std::vector<OnnxFunction> functions;
};

/// Throws kInvalidModel, kUnsupported, kIo, or kInvalidArgument for a tensor that contradicts itself.
OnnxFile read_onnx_file(ByteSource& source, const ExternalData& external, const AccountRef& account);

}  // namespace tenon::core
