#include "learning/report/recommender_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/core/text.h"
#include "learning/recommender/state.h"
#include "learning/recommender/trainer.h"
#include "learning/report/chart.h"
#include "learning/training/wording.h"

namespace sparseflow::report {
namespace {

Html list_scores_section(const Metrics& metrics, const Metrics& popular, const std::string& scored_on) {
  if (metrics.empty()) return {};
  std::vector<std::vector<Html>> rows = {{"metric", "model", "popular"}};
  for (const auto& [name, value] : metrics) rows.push_back({name, short_number(value), short_metric(popular, name)});
  return section("Scores",
                 fmt::format("On {}, beside lists of the most popular items. Coverage is the share of all items that "
                             "are in some list.",
                             scored_on),
                 table(rows));
}

Html methods_section(const TrainingRecord& record) {
  std::vector<std::vector<Html>> rows;
  for (const std::vector<std::string>& cells : method_rows(record)) rows.emplace_back(cells.begin(), cells.end());
  if (rows.size() == 1) return {};
  return section("Methods", "Each one's best settings, and its share of the model's scores.",
                 table(rows, /*text_columns=*/2));
}

Html search_section(const Curve& curve) {
  if (curve.x.size() < 2) return {};
  return section("Search", "The best NDCG in validation after each trial. Higher is better.", chart(curve, {}));
}

// The counts in descending order, on logarithmic axes.
Html long_tail_chart(std::vector<uint32_t> counts, const std::string& x_name, const std::string& y_name) {
  constexpr double kStepBetweenRanks = 1.1;
  std::erase(counts, 0);
  std::ranges::sort(counts, std::greater());
  Curve curve{.x_name = x_name, .y_name = y_name};
  for (double rank = 1; rank <= static_cast<double>(counts.size()); rank = std::ceil(rank * kStepBetweenRanks)) {
    curve.x.push_back(rank);
    curve.y.push_back(counts[static_cast<size_t>(rank) - 1]);
  }
  return chart(curve, {.is_log_x = true, .is_log_y = true});
}

Html activity_section(const recommender::Histories& histories) {
  std::vector<uint32_t> lengths(histories.users());
  for (size_t user = 0; user < lengths.size(); ++user) lengths[user] = histories[user].size();
  const std::string explanation = fmt::format("How many items each user has had. Those with only one: {}.",
                                              with_commas(std::ranges::count(lengths, 1)));
  return section("Users", explanation, long_tail_chart(lengths, "users, the most active first", "items"));
}

Html similar_items_section(const RecommenderModel& model, const std::vector<uint32_t>& popularity) {
  constexpr size_t kListed = 20;
  constexpr size_t kSimilar = 5;
  if (model.state().scorer.parts.empty()) return {};
  std::vector<std::vector<Html>> rows = {{"item", "leads to", "users"}};
  for (size_t item = 0; item < std::min(kListed, model.items().size()); ++item) {
    std::vector<std::string> similar;
    for (const Recommendation& found : model.similar({model.items()[item]}, kSimilar)) {
      similar.push_back(model.items()[found.item]);
    }
    rows.push_back({model.items()[item], fmt::to_string(fmt::join(similar, " · ")), with_commas(popularity[item])});
  }
  return section("Popular items", "With what a user who has had only that item gets.", table(rows, /*text_columns=*/2),
                 Width::WholePage);
}

}  // namespace

Html recommender_sections(const RecommenderModel& model, const RecommenderEvaluation* evaluation,
                          const std::string& evaluated_on) {
  const TrainingRecord& record = model.record();
  Html sections;
  if (evaluation != nullptr) {
    const std::string scored_on = fmt::format("{}{}, with lists of {}", counted(evaluation->users, "user"),
                                              evaluated_on.empty() ? "" : " of " + evaluated_on, evaluation->top);
    sections += list_scores_section(evaluation->metrics, evaluation->popular_metrics, scored_on);
  } else {
    sections += list_scores_section(record.validation, record.constant_validation, record.validation_method);
  }
  const std::vector<uint32_t> popularity = recommender::popularity_of(model.state().histories);
  sections += methods_section(record);
  sections += search_section(record.curve);
  sections += section("Items", "How many users have had each item.",
                      long_tail_chart(popularity, "items, the most popular first", "users"));
  sections += activity_section(model.state().histories);
  return sections + similar_items_section(model, popularity);
}

}  // namespace sparseflow::report
