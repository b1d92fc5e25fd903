#include "ops/linalg/einsum_equation.h"

#include <map>

#include <algorithm>

namespace tenon::core {

std::string spell_equation(const std::vector<Labels>& inputs, const Labels& output) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::map<int64_t, size_t> numbers;
  const auto spell = [&](const Labels& term) {
    std::string letters;
    for (const int64_t label : term)
      letters += kLetters.at(numbers.try_emplace(label, numbers.size()).first->second);
    return letters;
  };
  std::string equation;
  for (const Labels& term : inputs) equation += spell(term) + ',';
  equation.pop_back();
  return equation + "->" + spell(output);
}

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const int64_t label : labels) set[label] = true;
  return set;
}

EinsumEquation::Term EinsumEquation::parse_term(std::string_view term) {
  Term parsed;
  for (size_t at = 0; at < term.size(); ++at) {
    const char letter = term[at];
    if (parsed.ellipsis_at < 0 && term.substr(at).starts_with("...")) {
      parsed.ellipsis_at = parsed.letters.size();
      at += 2;
    } else if (letter >= 'A' && letter <= 'Z') {
      parsed.letters.push_back(letter - 'A');
    } else if (letter >= 'a' && letter <= 'z') {
      parsed.letters.push_back(letter - 'a' + kEinsumLetters / 2);
    } else {
      fail(ErrorCode::kInvalidArgument, "term {} must be letters and at most one ellipsis", quote(term));
    }
  }
  return parsed;
}

EinsumEquation::EinsumEquation(std::string_view equation, int input_count) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  std::string_view rest = std::string_view(compact).substr(0, arrow);
  const int64_t terms = std::ranges::count(rest, ',') + 1;
  require(terms == input_count, "the equation has {} terms for {} inputs", terms, input_count);

  std::array<int64_t, kEinsumLetters> mentions{};
  for (int input = 0; input < input_count; ++input) {
    const size_t comma = rest.find(',');
    for (const int64_t letter : inputs_.emplace_back(parse_term(rest.substr(0, comma))).letters)
      ++mentions.at(letter);
    rest.remove_prefix(comma == std::string_view::npos ? rest.size() : comma + 1);
  }

  if (arrow == std::string::npos) {
    output_.ellipsis_at = 0;
    for (int letter = 0; letter < kEinsumLetters; ++letter) {
      if (mentions.at(letter) == 1) output_.letters.push_back(letter);
    }
    return;
  }
  output_ = parse_term(std::string_view(compact).substr(arrow + 2));
  for (const int64_t letter : output_.letters) {
    require(std::exchange(mentions.at(letter), 0) > 0,
            "each letter of the output must be there once, and be in an input");
  }
}

Labels EinsumEquation::Term::with_ellipsis_of(int axes) const {
  if (ellipsis_at < 0) return letters;
  Labels labels = letters.slice(0, ellipsis_at);
  // Counted from the end, which is how axes broadcast.
  for (int back = axes; back > 0; --back) labels.push_back(kEinsumLabels - back);
  labels.append(letters.slice(ellipsis_at, letters.size()));
  return labels;
}

EinsumPlan EinsumEquation::plan(const ShapeContext& context) const {
  EinsumPlan plan;
  plan.sizes.fill(1);
  int widest_ellipsis = 0;
  for (int input = 0; input < std::ssize(inputs_); ++input) {
    const Term& term = inputs_[input];
    const Dims shape = context.shape(input);
    const int unnamed = shape.size() - term.letters.size();
    require(unnamed == 0 || (unnamed > 0 && term.ellipsis_at >= 0),
            "input {} has shape {}, but its term has {} letters", input, shape, term.letters.size());
    widest_ellipsis = std::max(widest_ellipsis, unnamed);
    const Labels& labels = plan.inputs.emplace_back(term.with_ellipsis_of(unnamed));
    for (int axis = 0; axis < shape.size(); ++axis) {
      unify(shape[axis], shape[std::ranges::find(labels, labels[axis]) - labels.begin()],
            "the sizes of a diagonal");
      Dim& size = plan.sizes.at(labels[axis]);
      size = broadcast({size}, {shape[axis]})[0];
    }
  }
  plan.output = output_.with_ellipsis_of(widest_ellipsis);
  return plan;
}

}  // namespace tenon::core
