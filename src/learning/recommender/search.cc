// Each method is tuned alone, one setting at a time. The best is the start of a blend, which the others join if they
// help.

#include "learning/recommender/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace sparseflow::recommender {
namespace {

double merit_of(const ListScores& scores) { return scores.ndcg + scores.deep_ndcg; }

// A smaller gain is not worth another method's time and memory.
constexpr double kMinGain = 0.005;

bool is_better(const ListScores& scores, const ListScores& best, double min_gain = kMinGain) {
  return merit_of(scores) > (1 + min_gain) * merit_of(best);
}

// The first settings suit most logs, so one changes only for a gain that is unlikely to be noise. Between near
// settings, the standard error of the relative gain is a few tenths over the root of the number of users.
double min_gain_for_setting(size_t users) { return std::max(kMinGain, 0.6 / std::sqrt(static_cast<double>(users))); }

class Search {
 public:
  Search(const Holdout& holdout, const RecommenderOptions& options, const LogSize& size, const StageName& name,
         const RunContext& context)
      : holdout_(holdout), options_(options), size_(size), trials_(holdout, options, name, context) {}

  Choice run() && {
    choice_.popular_scores = trials_.run({});
    for (const Method method : kLearningMethods) {
      const bool is_wanted = options_.method == Method::Auto || options_.method == method;
      const bool has_time = choice_.methods.empty() || !trials_.must_end();
      if (is_wanted && has_time) tune(method);
    }
    choice_.scores = choice_.popular_scores;
    if (choice_.methods.empty()) return std::move(choice_);
    sort_methods();
    if (holdout_.needs_sample() && !trials_.must_end()) rescore_on_whole_log();
    blend_methods();
    if (should_list_popular_items()) {
      for (TunedMethod& method : choice_.methods) method.share = 0;
      choice_.scores = choice_.popular_scores;
    }
    return std::move(choice_);
  }

 private:
  ListScores run_trial(const Blend& blend) {
    const ListScores scores = trials_.run(blend);
    const double best_so_far = choice_.progress.empty() ? 0 : choice_.progress.back();
    choice_.progress.push_back(std::max(best_so_far, scores.ndcg));
    return scores;
  }

  void tune(Method method) {
    const std::vector<Parameter> parameters = parameters_of(method, options_, size_);
    const Settings first = first_settings(method, parameters);
    choice_.methods.push_back({.settings = first, .scores = run_trial({first})});
    for (const Parameter& parameter : parameters) {
      const bool has_moved = climb(parameter, -1);
      if (!has_moved) climb(parameter, 1);
    }
  }

  // Takes steps along the parameter's values while the latest method gains by them. Says whether it took one.
  bool climb(const Parameter& parameter, int direction) {
    TunedMethod& best = choice_.methods.back();
    const double start = best.settings.*parameter.member;
    const std::vector<double>& values = parameter.values;
    ptrdiff_t next = (std::ranges::find(values, start) - values.begin()) + direction;
    for (; next >= 0 && next < std::ssize(values) && !trials_.must_end(); next += direction) {
      Settings settings = best.settings;
      settings.*parameter.member = values[next];
      const ListScores scores = run_trial({settings});
      // Where histories are shorter than the window, say, several values do alike and a further one may do better.
      const bool is_worse = is_better(*best.scores, scores);
      if (is_better(scores, *best.scores, min_gain_for_setting(holdout_.users()))) {
        best = {.settings = settings, .scores = scores};
      }
      keep_best_fits();
      if (is_worse) break;
    }
    return best.settings.*parameter.member != start;
  }

  void keep_best_fits() {
    Blend best;
    for (const TunedMethod& method : choice_.methods) best.push_back(method.settings);
    trials_.keep_fits_of(best);
  }

  void sort_methods() {
    std::ranges::stable_sort(choice_.methods, std::greater(),
                             [](const TunedMethod& method) { return merit_of(*method.scores); });
  }

  // One that is far behind the best is not worth its time.
  bool is_contender(const TunedMethod& method) const {
    constexpr double kMinShareOfBest = 0.7;
    return merit_of(*method.scores) >= kMinShareOfBest * merit_of(*choice_.methods.front().scores);
  }

  // Methods gain unequally from more users, so they are compared and blended on all.
  void rescore_on_whole_log() {
    trials_.leave_sample();
    std::vector<TunedMethod> rescored;
    for (const TunedMethod& method : choice_.methods) {
      if (!is_contender(method) || trials_.must_end()) break;
      const ListScores scores = run_trial({method.settings});
      // The time limit may have cut that fit short.
      if (!trials_.must_end()) rescored.push_back({.settings = method.settings, .scores = scores});
    }
    if (rescored.empty()) return;
    choice_.methods = std::move(rescored);
    choice_.popular_scores = trials_.run({});
    sort_methods();
  }

  void blend_methods() {
    constexpr double kNegligibleScore = 1e-15;
    TunedMethod& leader = choice_.methods.front();
    leader.share = 1;
    choice_.scores = *leader.scores;
    for (TunedMethod& method : std::span(choice_.methods).subspan(1)) {
      const bool scores_something = std::min(method.scores->mean_score, leader.scores->mean_score) > kNegligibleScore;
      if (scores_something && is_contender(method)) join_blend(method);
    }
    double total = 0;
    for (const TunedMethod& method : choice_.methods) total += method.share;
    for (TunedMethod& method : choice_.methods) method.share /= total;
  }

  // The shares are beside the leader's 1. The methods' scores have different scales, which the weight evens out.
  void join_blend(TunedMethod& method) {
    const double scale = choice_.methods.front().scores->mean_score / method.scores->mean_score;
    const Blend others = choice_.blend();
    for (const double share : {0.3, 0.6, 1.0}) {
      if (trials_.must_end()) return;
      Blend blend = others;
      blend.push_back(method.settings);
      blend.back().weight = share * scale;
      const ListScores scores = run_trial(blend);
      if (!is_better(scores, choice_.scores)) return;
      choice_.scores = scores;
      method.settings = blend.back();
      method.share = share;
    }
  }

  bool should_list_popular_items() const {
    // With fewer, the popular items may well win by chance.
    constexpr size_t kMinUsers = 200;
    return options_.method == Method::Auto && holdout_.users() >= kMinUsers &&
           is_better(choice_.popular_scores, choice_.scores);
  }

  const Holdout& holdout_;
  const RecommenderOptions& options_;
  const LogSize size_;
  Trials trials_;
  Choice choice_;
};

}  // namespace

Blend Choice::blend() const {
  Blend blend;
  for (const TunedMethod& method : methods) {
    if (method.share > 0) blend.push_back(method.settings);
  }
  return blend;
}

Choice choose_without_validation(const RecommenderOptions& options, const LogSize& size) {
  if (options.method == Method::Popular) return {};
  const Method method = options.method == Method::Auto ? Method::Neighbours : options.method;
  return {.methods = {{.settings = first_settings(method, parameters_of(method, options, size)), .share = 1}}};
}

Choice choose_by_validation(const Holdout& holdout, const RecommenderOptions& options, const LogSize& size,
                            const StageName& name, const RunContext& context) {
  return Search(holdout, options, size, name, context).run();
}

}  // namespace sparseflow::recommender
