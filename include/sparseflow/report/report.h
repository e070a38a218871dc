#pragma once

#include <string>
#include <vector>

#include "sparseflow/model/supervised_model.h"
#include "sparseflow/recommender/recommender.h"

// A page of a model's scores and charts.

namespace sparseflow {

// What a report shows beside the model.
struct ReportOptions {
  // For the metrics and the charts. By default the held-out rows of a model that was just trained.
  const Evaluation* evaluation = nullptr;
  // What those rows are, such as a file's name.
  std::string evaluated_on;
  std::string command;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
};

// One HTML page that has no script and needs no network.
std::string html_report(const SupervisedModel& model, const ReportOptions& options = {});
// With a null evaluation, the scores are those of validation. ReportOptions::evaluation is not read.
std::string html_report(const RecommenderModel& model, const RecommenderEvaluation* evaluation = nullptr,
                        const ReportOptions& options = {});

}  // namespace sparseflow
