#include <algorithm>
#include <cmath>

#include "graph/registry.h"
#include "ops/ml/forest.h"
#include "ops/ml/scoring.h"

namespace tenon::core {
namespace {

/// In the order of TreeEnsemble's numbers for them.
enum class Aggregate : uint8_t { kAverage, kSum, kMin, kMax };

enum class Form : uint8_t { kClassifier, kRegressor, kGeneral };

/// Each row adds up its leaves in the order of the trees.
class TreeEnsemble final : public Scorer {
 public:
  TreeEnsemble(NodeSpec& spec, Form form)
      : forest_(form == Form::kGeneral
                    ? Forest::from_branch_lists(spec)
                    : Forest::from_node_lists(spec, form == Form::kClassifier ? "class" : "target")),
        bases_(ConstantList::read(spec, {"base_values", "base_values_as_tensor"}).numbers()) {
    if (form == Form::kGeneral) {
      aggregate_ = read_numbered(spec, "aggregate_function", Aggregate::kSum, Aggregate::kMax);
      transform_ = read_numbered(spec, "post_transform", PostTransform::kNone, PostTransform::kProbit);
    } else {
      aggregate_ = spec.choice<Aggregate>("aggregate_function", {{"SUM", Aggregate::kSum},
                                                                 {"AVERAGE", Aggregate::kAverage},
                                                                 {"MIN", Aggregate::kMin},
                                                                 {"MAX", Aggregate::kMax}});
      transform_ = read_post_transform(spec);
    }
    if (form == Form::kClassifier) model.labels = read_labels(spec, "classlabels_int64s");
    model.scores = form == Form::kClassifier ? model.labels.size() : spec.required<int64_t>("n_targets");
    require(model.scores > 0 && model.scores <= INT32_MAX, "there cannot be {} targets", model.scores);
    for (const Forest::Vote& vote : forest_.votes)
      require(vote.target >= 0 && vote.target < model.scores, "target {} is out of range for {} targets",
              vote.target, model.scores);
    if (form == Form::kClassifier && model.scores == 2) notice_single_score();
    require(std::ssize(bases_) <= model.scores, "there are {} base values for {} targets", bases_.size(),
            model.scores);
    model.features = forest_.feature_count();
    model.allows_more_features = true;
    model.keeps_input_type = form == Form::kGeneral;
    model.scratch_per_row = takes_extreme() ? model.scores : 0;
    model.row_nanoseconds = 15 * static_cast<double>(forest_.roots.size() + 1);
  }

 private:
  template <typename Enum>
  static Enum read_numbered(NodeSpec& spec, std::string_view name, Enum fallback, Enum last) {
    const int64_t number = spec.integer(name, static_cast<int64_t>(fallback));
    require(number >= 0 && number <= static_cast<int64_t>(last), "{} cannot be {}", name, number);
    return static_cast<Enum>(number);
  }

  bool takes_extreme() const { return aggregate_ == Aggregate::kMin || aggregate_ == Aggregate::kMax; }

  /// Converters write a binary classifier with votes for one class only, which are the score of the second.
  void notice_single_score() {
    std::vector<Forest::Vote>& votes = forest_.votes;
    has_single_score_ = !votes.empty() && std::ranges::all_of(votes, [&](const auto& vote) {
      return vote.target == votes[0].target;
    });
    if (!has_single_score_) return;
    if (bases_.size() == 2) bases_ = {bases_[votes[0].target]};
    is_probability_ = (transform_ == PostTransform::kNone || transform_ == PostTransform::kProbit) &&
                      std::ranges::all_of(votes, [](const auto& vote) { return vote.weight >= 0; });
    for (Forest::Vote& vote : votes) vote.target = 0;
  }

  void score(const Rows& rows) const override {
    double* const has_vote = rows.scratch;
    std::fill_n(has_vote, rows.count * model.scratch_per_row, 0);
    std::array<int32_t, kMostRows> leaves{};
    for (const Forest::Link root : forest_.roots) {
      forest_.descend(root, rows.features, rows.stride, rows.count, leaves.data());
      for (int64_t row = 0; row < rows.count; ++row) {
        for (const auto [target, weight] : forest_.votes_of(leaves[row])) {
          const int64_t at = row * model.scores + target;
          if (!takes_extreme()) {
            rows.scores[at] += weight;
          } else if (std::exchange(has_vote[at], 1) == 0 ||
                     (weight > rows.scores[at]) == (aggregate_ == Aggregate::kMax)) {
            rows.scores[at] = weight;
          }
        }
      }
    }
    for (int64_t row = 0; row < rows.count; ++row)
      rows.classes[row] = finish({rows.scores + row * model.scores, static_cast<size_t>(model.scores)});
  }

  int64_t finish(std::span<double> scores) const {
    for (size_t i = 0; i < scores.size(); ++i) {
      if (aggregate_ == Aggregate::kAverage) scores[i] /= static_cast<double>(forest_.roots.size());
      if (i < bases_.size()) scores[i] += bases_[i];
    }
    const int64_t best = has_single_score_ ? split_binary_score(scores, is_probability_)
                                           : std::ranges::max_element(scores, {}, [](double score) {
                                               return static_cast<float>(score);
                                             }) - scores.begin();
    apply(transform_, scores);
    return best;
  }

  Forest forest_;
  std::vector<double> bases_;
  Aggregate aggregate_;
  PostTransform transform_;
  bool has_single_score_ = false;
  bool is_probability_ = false;
};

}  // namespace

void add_tree_ensembles(Registry& registry) {
  registry.add<TreeEnsemble, Form::kGeneral>("TreeEnsemble", {.domain = kMlDomain, .since = 5});
  registry.add<TreeEnsemble, Form::kClassifier>("TreeEnsembleClassifier",
                                                {.domain = kMlDomain, .outputs = 2});
  registry.add<TreeEnsemble, Form::kRegressor>("TreeEnsembleRegressor", {.domain = kMlDomain});
}

}  // namespace tenon::core
