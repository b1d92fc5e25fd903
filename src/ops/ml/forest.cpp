#include "ops/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/common/constant_list.h"
#include "tensor/convert.h"

namespace tenon::core {
namespace {

using Link = Forest::Link;
using Test = Forest::Test;

/// A list with one entry for each of `count` things. If `is_optional` it may be absent, and is then zeros.
Ints read_column(NodeSpec& spec, const std::string& name, size_t count, bool is_optional = false) {
  Ints column = spec.get<Ints>(name);
  if (is_optional && column.empty()) column.resize(count);
  require(column.size() == count, "{} must have {} entries, got {}", name, count, column.size());
  return column;
}

std::vector<double> read_numbers(NodeSpec& spec, const std::string& name, size_t count) {
  std::vector<double> numbers = ConstantList::read(spec, {name, name + "_as_tensor"}).numbers();
  require(numbers.size() == count, "{} must have {} entries, got {}", name, count, numbers.size());
  return numbers;
}

int32_t checked_index(int64_t index, size_t count, const char* what) {
  require(index >= 0 && static_cast<uint64_t>(index) < std::min<size_t>(count, INT32_MAX),
          "{} {} is out of range", what, index);
  return static_cast<int32_t>(index);
}

void require_no_cycle(const std::vector<Forest::Branch>& branches) {
  require(parents_first(branches).size() == branches.size(), "a tree has a cycle");
}

/// Finds nodes by their tree's number and their own.
class NodeNames {
 public:
  NodeNames(const Ints& trees, const Ints& nodes) {
    for (size_t i = 0; i < trees.size(); ++i)
      sorted_.push_back({trees[i], nodes[i], static_cast<int64_t>(i)});
    std::ranges::sort(sorted_);
  }

  size_t position(int64_t tree, int64_t node) const {
    const auto found = std::ranges::lower_bound(sorted_, std::array{tree, node, int64_t{0}});
    require(found != sorted_.end() && (*found)[0] == tree && (*found)[1] == node, "tree {} has no node {}",
            tree, node);
    return (*found)[2];
  }

 private:
  std::vector<std::array<int64_t, 3>> sorted_;
};

Test test_named(const std::string& mode) {
  constexpr std::array<std::string_view, 6> kNames = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                      "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* const found = std::ranges::find(kNames, mode);
  if (found == kNames.end()) fail(ErrorCode::kInvalidArgument, "there is no node mode {}", quote(mode));
  return static_cast<Test>(found - kNames.begin());
}

bool holds(const Forest& forest, const Forest::Branch& branch, double x) {
  if (branch.test == Test::kMember) {
    const auto set = static_cast<size_t>(branch.threshold);
    return std::isnan(x) ? branch.holds_for_nan
                         : std::binary_search(forest.members.begin() + forest.set_starts[set],
                                              forest.members.begin() + forest.set_starts[set + 1], x);
  }
  // A bit for each way in which the two can compare: unordered, below, above and equal.
  constexpr std::array<uint8_t, 6> kAccepted = {0b1010, 0b0010, 0b1100, 0b0100, 0b1000, 0b0111};
  const int order = (x <= branch.threshold ? 1 : 0) + (x >= branch.threshold ? 2 : 0);
  return ((kAccepted[static_cast<size_t>(branch.test)] | (branch.holds_for_nan ? 1 : 0)) >> order & 1) != 0;
}

}  // namespace

std::vector<Link> parents_first(const std::vector<Forest::Branch>& branches) {
  std::vector<int32_t> parents(branches.size());
  for (const Forest::Branch& branch : branches) {
    for (const Link child : branch.next) {
      if (child >= 0) ++parents[child];
    }
  }
  std::vector<Link> peeled;
  for (Link link = 0; link < std::ssize(branches); ++link) {
    if (parents[link] == 0) peeled.push_back(link);
  }
  for (size_t i = 0; i < peeled.size(); ++i) {
    for (const Link child : branches[peeled[i]].next) {
      if (child >= 0 && --parents[child] == 0) peeled.push_back(child);
    }
  }
  return peeled;
}

Forest Forest::from_node_lists(NodeSpec& spec, const std::string& prefix) {
  const Strings& modes = spec.required<Strings>("nodes_modes");
  const size_t count = checked_index(std::ssize(modes), INT32_MAX, "the number of nodes");
  const Ints trees = read_column(spec, "nodes_treeids", count);
  const NodeNames names(trees, read_column(spec, "nodes_nodeids", count));
  const Ints features = read_column(spec, "nodes_featureids", count);
  const Ints if_true = read_column(spec, "nodes_truenodeids", count);
  const Ints if_false = read_column(spec, "nodes_falsenodeids", count);
  const Ints missing = read_column(spec, "nodes_missing_value_tracks_true", count, true);
  const std::vector<double> thresholds = read_numbers(spec, "nodes_values", count);
  spec.pass_on({"nodes_hitrates", "nodes_hitrates_as_tensor"});

  std::vector<Link> links;
  links.reserve(count);
  Link leaf_count = 0;
  for (const std::string& mode : modes)
    links.push_back(mode == "LEAF" ? ~leaf_count++ : static_cast<Link>(links.size()) - leaf_count);
  Forest forest;
  forest.branches.reserve(count - leaf_count);
  for (size_t i = 0; i < count; ++i) {
    if (i == 0 || trees[i] != trees[i - 1]) forest.roots.push_back(links[i]);
    if (links[i] < 0) continue;
    forest.branches.push_back(
        {thresholds[i],
         {links[names.position(trees[i], if_false[i])], links[names.position(trees[i], if_true[i])]},
         checked_index(features[i], INT32_MAX, "feature"),
         test_named(modes[i]),
         missing[i] != 0});
  }
  require_no_cycle(forest.branches);

  const Ints& targets = spec.required<Ints>(prefix + "_ids");
  const Ints vote_trees = read_column(spec, prefix + "_treeids", targets.size());
  const Ints vote_nodes = read_column(spec, prefix + "_nodeids", targets.size());
  const std::vector<double> weights = read_numbers(spec, prefix + "_weights", targets.size());
  std::vector<std::pair<Link, size_t>> by_leaf;
  for (size_t i = 0; i < targets.size(); ++i) {
    // Old converters gave weights to branches too, which no row ever ends at.
    if (const Link link = links[names.position(vote_trees[i], vote_nodes[i])]; link < 0)
      by_leaf.emplace_back(~link, i);
  }
  std::ranges::sort(by_leaf);
  forest.vote_starts.resize(leaf_count + 1);
  forest.votes.reserve(checked_index(std::ssize(by_leaf), INT32_MAX, "the number of weights"));
  for (const auto& [leaf, i] : by_leaf) {
    ++forest.vote_starts[leaf + 1];
    forest.votes.push_back({targets[i], weights[i]});
  }
  std::partial_sum(forest.vote_starts.begin(), forest.vote_starts.end(), forest.vote_starts.begin());
  return forest;
}

Forest Forest::from_branch_lists(NodeSpec& spec) {
  Forest forest;
  const Ints& targets = spec.required<Ints>("leaf_targetids");
  const std::vector<double> weights = read_numbers(spec, "leaf_weights", targets.size());
  for (size_t leaf = 0; leaf < targets.size(); ++leaf) forest.votes.push_back({targets[leaf], weights[leaf]});
  forest.vote_starts.resize(targets.size() + 1);
  std::iota(forest.vote_starts.begin(), forest.vote_starts.end(), 0);

  forest.set_starts.push_back(0);
  for (const double member : ConstantList::read(spec, {"membership_values"}).numbers()) {
    if (!std::isnan(member)) {
      forest.members.push_back(member);
      continue;
    }
    std::sort(forest.members.begin() + forest.set_starts.back(), forest.members.end());
    forest.set_starts.push_back(static_cast<int32_t>(forest.members.size()));
  }

  const Ints& features = spec.required<Ints>("nodes_featureids");
  const size_t count = features.size();
  const std::vector<double> tests = read_numbers(spec, "nodes_modes", count);
  const std::vector<double> thresholds = read_numbers(spec, "nodes_splits", count);
  const Ints missing = read_column(spec, "nodes_missing_value_tracks_true", count, true);
  const std::array children = {read_column(spec, "nodes_falsenodeids", count),
                               read_column(spec, "nodes_truenodeids", count)};
  const std::array is_leaf = {read_column(spec, "nodes_falseleafs", count),
                              read_column(spec, "nodes_trueleafs", count)};
  spec.ignore("nodes_hitrates");
  for (size_t i = 0, sets = 0; i < count; ++i) {
    const auto link = [&](int side) {
      return is_leaf.at(side)[i] != 0 ? ~checked_index(children.at(side)[i], targets.size(), "leaf")
                                      : checked_index(children.at(side)[i], count, "node");
    };
    const auto test = static_cast<Test>(
        checked_index(truncate_to<int64_t>(tests[i]), static_cast<size_t>(Test::kMember) + 1, "mode"));
    const double threshold = test == Test::kMember ? checked_index(static_cast<int64_t>(sets++),
                                                                   forest.set_starts.size() - 1, "set")
                                                   : thresholds[i];
    forest.branches.push_back({threshold,
                               {link(0), link(1)},
                               checked_index(features[i], INT32_MAX, "feature"),
                               test,
                               missing[i] != 0});
  }
  for (const int64_t root : spec.required<Ints>("tree_roots"))
    forest.roots.push_back(checked_index(root, count, "root"));
  require_no_cycle(forest.branches);
  return forest;
}

// The rows go down a level at a time, so that their loads overlap and no branch depends on a feature.
void Forest::descend(Link root, const double* rows, int64_t stride, int64_t count, int32_t* leaves) const {
  std::fill_n(leaves, count, root);
  for (bool is_done = root < 0; !is_done;) {
    Link all = -1;
    for (int64_t row = 0; row < count; ++row) {
      const Link link = leaves[row];
      const Branch& branch = branches[link < 0 ? root : link];
      const Link next = branch.next[holds(*this, branch, rows[row * stride + branch.feature]) ? 1 : 0];
      all &= leaves[row] = link < 0 ? link : next;
    }
    is_done = all < 0;
  }
  for (int64_t row = 0; row < count; ++row) leaves[row] = ~leaves[row];
}

size_t Forest::heap_bytes() const {
  return capacity_bytes(roots, branches, vote_starts, votes, set_starts, members);
}

int64_t Forest::feature_count() const {
  return branches.empty() ? 0 : std::ranges::max(branches, {}, &Branch::feature).feature + int64_t{1};
}

}  // namespace tenon::core
