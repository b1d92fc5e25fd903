#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "graph/shape_context.h"

namespace tenon::core {

/// Letters are numbered in the order of ASCII, and the axes that an ellipsis stands for come after them.
inline constexpr int kEinsumLetters = 52;
inline constexpr int kEinsumLabels = kEinsumLetters + kMaxRank;

using Labels = AxisVector<int64_t>;
using LabelSet = std::bitset<kEinsumLabels>;

LabelSet set_of(const Labels& labels);

/// An equation with these terms and no ellipsis.
std::string spell_equation(const std::vector<Labels>& inputs, const Labels& output);

/// An equation applied to inputs of certain shapes.
struct EinsumPlan {
  std::vector<Labels> inputs;
  Labels output;
  std::array<Dim, kEinsumLabels> sizes;  ///< After broadcasting.
};

class EinsumEquation {
 public:
  /// Throws unless the equation is well formed and has a term for each input.
  EinsumEquation(std::string_view equation, int input_count);

  /// Throws unless the inputs fit their terms and each other.
  EinsumPlan plan(const ShapeContext& context) const;

 private:
  struct Term {
    Labels with_ellipsis_of(int axes) const;

    Labels letters;
    int ellipsis_at = -1;
  };

  static Term parse_term(std::string_view term);

  std::vector<Term> inputs_;
  Term output_;
};

}  // namespace tenon::core
