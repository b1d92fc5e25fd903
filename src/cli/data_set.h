#pragma once

#include <vector>

#include "cli/options.h"
#include "training/trainer.h"

namespace tenon::cli {

/// The command line's arrays, as one endless stream of rows. Each pass over them has an order of its own.
class DataSet {
 public:
  DataSet(const Options& options, const core::Trainer::Description& model, core::Scope& scope);

  std::int64_t rows() const { return rows_; }

  /// The rows from `position` on, as tensors of `scope`. They depend on nothing but the arguments.
  std::vector<core::NamedInput> batch(core::Scope& scope, std::int64_t seed, std::int64_t position,
                                      std::int64_t count);

 private:
  struct Column {
    std::string name;
    core::Tensor values;
  };

  void add(const Port& port, const std::string& file, const core::AccountRef& account);
  std::int64_t row_at(std::int64_t seed, std::int64_t position);

  bool shuffles_;
  std::vector<Column> columns_;
  std::int64_t rows_ = 0;
  core::Tensor order_;
  std::int64_t ordered_pass_ = -1;
};

}  // namespace tenon::cli
