#pragma once

#include <functional>

#include "learning/recommender/factors.h"
#include "learning/recommender/histories.h"
#include "learning/recommender/links.h"
#include "learning/recommender/settings.h"
#include "learning/training/checkpoint.h"

// Fitting each method. A fit gives the same result with any number of threads.

namespace sparseflow::recommender {

struct FitRequest {
  const TrainingEvents& events;
  const FitSettings& settings;
  const RecommenderOptions& options;
  StageName stage;
  const ThreadPool& pool;
  // Hears the share that is done, on the thread that started the work.
  std::function<void(double)> show_progress = [](double) {};
};

Links fit_neighbours(const FitRequest& request);
Links fit_ease(const FitRequest& request);
ItemFactors fit_als(const FitRequest& request);

}  // namespace sparseflow::recommender
