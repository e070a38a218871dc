#include "learning/recommender/scorer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "base/math/dense.h"

namespace sparseflow::recommender {
namespace {

// An event of this age counts for 2^-recency.
constexpr float kAgeScale = 3;

// A score from factors is y' A⁻¹ Σ c p y_event, so each event's part is its c p times the product of its vector with
// A⁻¹ y. This gives that vector for each item of the list.
std::vector<float> solved_item_vectors(const ItemFactors& factors, std::span<const FactorTerm> terms,
                                       std::span<const Recommendation> list) {
  std::vector<float> solved(list.size() * factors.width);
  std::vector<float> scratch(3 * factors.width);
  for (size_t rank = 0; rank < list.size(); ++rank) {
    solve_row_for(factors[list[rank].item], terms, factors.width, kStepsFromZero, &solved[rank * factors.width],
                  scratch.data());
  }
  return solved;
}

void offer_reason(const Reason& reason, std::vector<Reason>& best) {
  if (!(reason.contribution > 0)) return;
  best.insert(std::ranges::upper_bound(best, reason.contribution, std::greater(), &Reason::contribution), reason);
  if (best.size() > Recommendation::kMaxReasons) best.pop_back();
}

}  // namespace

float Part::weight_at(uint32_t age) const {
  return recency == 0 ? weight : weight * std::pow(1 + static_cast<float>(age) / kAgeScale, -recency);
}

History Part::recent(History history) const {
  constexpr double kMinShare = 1.0 / 64;
  if (recency == 0) return history;
  const double max_age = kAgeScale * (std::pow(kMinShare, -1.0 / recency) - 1);
  const auto is_too_old = [&](const Event& event) { return event.age > max_age; };
  return {std::ranges::partition_point(history, is_too_old), history.end()};
}

void Part::fill_terms(History history, std::vector<FactorTerm>& terms) const {
  terms.resize(history.size());
  std::ranges::transform(history, terms.begin(), [&](const Event& event) {
    return term_of((*factors)[event.item], factors->confidence, event.value, weight_at(event.age));
  });
}

const Part* Scorer::factor_part() const {
  const auto found = std::ranges::find_if(parts, [](const Part& part) { return part.factors != nullptr; });
  return found != parts.end() ? &*found : nullptr;
}

void add_reasons(const Scorer& scorer, History history, std::span<Recommendation> list) {
  // Those that are only popular come last, and have no reasons.
  while (!list.empty() && list.back().score == 0) list = list.first(list.size() - 1);
  std::unordered_map<uint32_t, size_t> rank_of_item;
  for (size_t rank = 0; rank < list.size(); ++rank) rank_of_item[list[rank].item] = rank;

  const Part* const factor_part = scorer.factor_part();
  std::vector<FactorTerm> terms;
  std::vector<float> solved;
  if (factor_part != nullptr) {
    factor_part->fill_terms(history, terms);
    solved = solved_item_vectors(*factor_part->factors, terms, list);
  }

  std::vector<float> contributions;
  for (size_t position = 0; position < history.size(); ++position) {
    const Event& event = history[position];
    contributions.assign(list.size(), 0);
    if (factor_part != nullptr) {
      dot_rows(terms[position].y, solved.data(), factor_part->factors->width, list.size(), contributions.data());
      for (float& contribution : contributions) contribution *= terms[position].target;
    }
    for (const Part& part : scorer.parts) {
      if (!part.links || position + part.recent(history).size() < history.size()) continue;
      const float weight = part.weight_at(event.age) * event.value;
      for (const Link& link : (*part.links)[event.item]) {
        const auto found = rank_of_item.find(link.target);
        if (found != rank_of_item.end()) contributions[found->second] += weight * link.weight;
      }
    }
    for (size_t rank = 0; rank < list.size(); ++rank)
      offer_reason({event.item, contributions[rank]}, list[rank].reasons);
  }
}

}  // namespace sparseflow::recommender
