#include "learning/recommender/trials.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/fail.h"
#include "base/core/random.h"

namespace sparseflow::recommender {
namespace {

// Items are numbered by their popularity in the whole log, so ties must not go by number: that knows what is held out.
std::vector<uint32_t> popular_order(const TrainingEvents& events) {
  std::vector<uint32_t> items(events.histories.items);
  std::iota(items.begin(), items.end(), 0);
  std::ranges::sort(items, std::greater(),
                    [&](uint32_t item) { return std::pair(events.occurrences[item].size(), mix_bits(item)); });
  return items;
}

bool are_plausible(const ListScores& scores) {
  constexpr double kMaxMeanScore = 1e15;
  return std::isfinite(scores.ndcg + scores.deep_ndcg) && scores.mean_score >= 0 && scores.mean_score < kMaxMeanScore;
}

}  // namespace

Part fit_part(const FitRequest& request) {
  if (request.settings.method == Method::Als) return {.factors = std::make_shared<ItemFactors>(fit_als(request))};
  const bool is_ease = request.settings.method == Method::Ease;
  return {.links = std::make_shared<Links>(is_ease ? fit_ease(request) : fit_neighbours(request))};
}

Part with_settings(Part part, const Settings& settings) {
  part.recency = static_cast<float>(settings.recency);
  part.weight = static_cast<float>(settings.weight);
  return part;
}

Trials::Trials(const Holdout& holdout, const RecommenderOptions& options, StageName name, const RunContext& context)
    : holdout_(holdout),
      options_(options),
      name_(std::move(name)),
      context_(context),
      stage_(name_, [this](Snapshot& snapshot) {
        snapshot(results_);
        snapshot.require([&] { return std::ranges::all_of(results_, are_plausible); });
      }) {
  use(holdout.needs_sample() ? holdout.sample() : holdout.whole());
}

void Trials::leave_sample() { use(holdout_.whole()); }

void Trials::use(Histories histories) {
  fits_.clear();
  events_.reset();
  histories_ = std::move(histories);
  events_.emplace(histories_);
  scorer_.popular = popular_order(*events_);
}

ListScores Trials::run(const Blend& blend) {
  // Longer lists than those that are reported tell two settings apart with less noise.
  constexpr size_t kDepth = 50;
  ++trials_asked_;
  if (trials_asked_ <= results_.size()) return results_[trials_asked_ - 1];
  context_.monitor.progress("Validating", -1, fmt::format("trial {}", trials_asked_));
  for (const Settings& settings : blend) scorer_.parts.push_back(with_settings(fitted(settings), settings));
  results_.push_back(score_lists(scorer_, holdout_.later(), kValidationTop, kDepth, context_.pool));
  scorer_.parts.clear();
  stage_.keep(static_cast<int>(results_.size()));
  return results_.back();
}

void Trials::keep_fits_of(const Blend& blend) {
  std::erase_if(fits_, [&](const auto& fit) {
    return std::ranges::none_of(blend, [&](const FitSettings& settings) { return settings == fit.first; });
  });
}

Part Trials::fitted(const Settings& settings) {
  const FitSettings& wanted = settings;
  for (const auto& [had, part] : fits_) {
    if (had == wanted) return part;
  }
  const std::string trial = fmt::format("trial {}, {}", trials_asked_, name_of(wanted.method));
  const auto show_progress = [&](double) { context_.monitor.progress("Validating", -1, trial); };
  fits_.emplace_back(wanted, fit_part({*events_, wanted, options_, name_ / trial, context_.pool, show_progress}));
  return fits_.back().second;
}

}  // namespace sparseflow::recommender
