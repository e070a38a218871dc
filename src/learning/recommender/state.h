#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/core/dictionary.h"
#include "base/core/options.h"
#include "base/execution/run_context.h"
#include "learning/recommender/event_log.h"
#include "learning/recommender/histories.h"
#include "learning/recommender/scorer.h"
#include "learning/training/model_file.h"
#include "sparseflow/recommender/recommender.h"

// What a recommender holds, and how one is trained and read.

namespace sparseflow {

struct RecommenderState {
  TrainingRecord record;
  EventColumns columns;
  // The median of what a user's events with one item weigh together. It has the value 1.
  double typical_weight = 1;

  std::vector<std::string> users;
  std::vector<std::string> items;
  // Their codes are the positions in those lists.
  Dictionary user_index;
  Dictionary item_index;

  recommender::Histories histories;
  recommender::Scorer scorer;
};

void declare_options(OptionList& list, RecommenderOptions& options);
// Refuses values out of range, and settings that the method or the columns leave no use for.
void check_recommender_options(const RecommenderOptions& options);

// `clock` gives the seconds that count against the time limit.
RecommenderModel train_recommender(recommender::EventLog log, const RecommenderOptions& options,
                                   const std::function<double()>& clock, const RunContext& context);
RecommenderModel read_recommender_model(ModelReader& file);

}  // namespace sparseflow
