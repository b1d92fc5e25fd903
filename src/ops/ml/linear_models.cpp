#include <algorithm>
#include <numeric>

#include "graph/registry.h"
#include "ops/ml/scoring.h"

namespace tenon::core {
namespace {

class LinearModel final : public Scorer {
 public:
  LinearModel(NodeSpec& spec, bool classifies)
      : coefficients_(spec.required<Floats>("coefficients")),
        intercepts_(spec.get<Floats>("intercepts")),
        transform_(read_post_transform(spec)) {
    if (classifies) model.labels = read_labels(spec, "classlabels_ints");
    spec.ignore("multi_class");
    targets_ = !classifies           ? spec.integer("targets", 1)
               : intercepts_.empty() ? model.labels.size()
                                     : std::ssize(intercepts_);
    require(targets_ > 0 && !coefficients_.empty() && std::ssize(coefficients_) % targets_ == 0 &&
                (intercepts_.empty() || std::ssize(intercepts_) == targets_),
            "{} coefficients and {} intercepts do not fit {} targets", coefficients_.size(),
            intercepts_.size(), targets_);
    model.scores = classifies ? model.labels.size() : targets_;
    require(model.scores == targets_ || (model.scores == 2 && targets_ == 1),
            "there are {} labels for {} classes", model.scores, targets_);
    model.features = std::ssize(coefficients_) / targets_;
    model.row_nanoseconds = static_cast<double>(coefficients_.size() + 10 * targets_);
  }

 private:
  void score(const Rows& rows) const override {
    for (int64_t row = 0; row < rows.count; ++row) {
      const double* const x = rows.features + row * rows.stride;
      const std::span scores(rows.scores + row * model.scores, model.scores);
      for (int64_t target = 0; target < targets_; ++target)
        scores[target] = std::transform_reduce(x, x + model.features, &coefficients_[target * model.features],
                                               intercepts_.empty() ? 0.0 : intercepts_[target]);
      rows.classes[row] = model.scores != targets_ ? split_binary_score(scores, false)
                                                   : std::ranges::max_element(scores) - scores.begin();
      apply(transform_, scores);
    }
  }

  Floats coefficients_;
  Floats intercepts_;
  PostTransform transform_;
  int64_t targets_;
};

}  // namespace

void add_linear_models(Registry& registry) {
  registry.add<LinearModel, true>("LinearClassifier", {.domain = kMlDomain, .outputs = 2});
  registry.add<LinearModel, false>("LinearRegressor", {.domain = kMlDomain});
}

}  // namespace tenon::core
