#pragma once

#include "learning/objectives/task.h"
#include "learning/report/html.h"
#include "sparseflow/model/supervised_model.h"

// A ranker's charts, in place of those that judge single rows.

namespace sparseflow::report {

Html ranking_sections(const Task& task, const Evaluation& evaluation);

}  // namespace sparseflow::report
