#pragma once

#include "graph/operator.h"
#include "ops/common/constant_list.h"

namespace tenon::core {

// What the classifiers and regressors share. Scores are computed in float64 and rounded once.

/// In the order of TreeEnsemble's numbers for them.
enum class PostTransform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxOfNonZero, kProbit };

PostTransform read_post_transform(NodeSpec& spec);
void apply(PostTransform transform, std::span<double> scores);

/// Input 0 as [rows, features]. A vector is one row.
Dims feature_shape(const ShapeContext& context);

/// The class labels, of which there must be some.
ConstantList read_labels(NodeSpec& spec, std::string_view integer_name);

/// Turns one score, in the first of two places, into those of the negative and the positive class. Returns
/// the class. A probability becomes 1 - p and p, and a margin -m and m.
int64_t split_binary_score(std::span<double> scores, bool is_probability);

/// An operator that scores each row of features, and may choose a class for it.
class Scorer : public Operator {
 public:
  void infer(ShapeContext& context) const final;
  void run(RunContext& context) const final;

 protected:
  /// What a subclass's constructor finds out.
  struct Model {
    ConstantList labels;  ///< Empty for a regressor.
    int64_t scores = 0;
    int64_t features = 0;
    bool allows_more_features = false;
    bool keeps_input_type = false;  ///< Otherwise the scores are float32.
    int64_t scratch_per_row = 0;
    int64_t scratch_per_block = 0;  ///< More, however many rows there are.
    double row_nanoseconds = 0;
  };

  /// Some rows of features, `stride` apart, and room for their results. The scores start as zeros.
  struct Rows {
    int64_t count;
    const double* features;
    int64_t stride;
    double* scores;
    int64_t* classes;
    double* scratch;
  };

  static constexpr int64_t kMostRows = 64;
  /// There is scratch for a multiple of this many rows.
  static constexpr int64_t kRowGroup = 8;

  virtual void score(const Rows& rows) const = 0;

  Model model;
};

}  // namespace tenon::core
