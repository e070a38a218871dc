#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "learning/recommender/factors.h"
#include "learning/recommender/histories.h"
#include "learning/recommender/links.h"
#include "sparseflow/recommender/recommender.h"

// What turns a history into scores. It knows no user, so a new one is scored as a known one is.

namespace sparseflow::recommender {

// One fitted method. It has either links or factors.
struct Part {
  // What an event counts for by its age. The latest counts for `weight`.
  float weight_at(uint32_t age) const;
  // The end of a history, without the events that are too old to be worth following their links.
  History recent(History history) const;
  // The history's problem for ALS.
  void fill_terms(History history, std::vector<FactorTerm>& terms) const;

  std::shared_ptr<const Links> links;
  std::shared_ptr<const ItemFactors> factors;
  float recency = 0;
  float weight = 1;
};

// An item's score is the sum over the parts, of which at most one has factors.
struct Scorer {
  size_t items() const { return popular.size(); }
  // Null if there is none.
  const Part* factor_part() const;

  std::vector<Part> parts;
  // All items, in the order in which they fill a list.
  std::vector<uint32_t> popular;
};

// The most steps of conjugate gradients that give a history its vector. They start from zero.
inline constexpr int kStepsFromZero = 12;

// Gives each recommendation the events that add the most to its score.
void add_reasons(const Scorer& scorer, History history, std::span<Recommendation> list);

}  // namespace sparseflow::recommender
