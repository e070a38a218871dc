#pragma once

#include "learning/report/html.h"
#include "sparseflow/report/report.h"

// The sections of a recommender's report.

namespace sparseflow::report {

// With a null evaluation, the scores are those of validation.
Html recommender_sections(const RecommenderModel& model, const RecommenderEvaluation* evaluation,
                          const std::string& evaluated_on);

}  // namespace sparseflow::report
