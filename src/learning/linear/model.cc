// Reads and writes a linear model, and scores rows with it.

#include "base/execution/run_context.h"
#include "learning/linear/weights.h"
#include "learning/training/column_checks.h"
#include "learning/training/frame.h"

namespace sparseflow {

void LinearModel::write(ByteWriter& writer) const {
  frame().write(writer);
  weights_->design.write(writer);
  write_section(writer, "weights", [&](ByteWriter& section) {
    section.values(weights_->values);
    section.values(weights_->intercepts);
    section.values(weights_->spreads);
  });
  if (weights_->forest)
    write_section(writer, "label trees", [&](ByteWriter& section) { weights_->forest->write(section); });
}

LinearModel read_linear_model(ModelReader& file) {
  const auto frame = std::make_shared<const ModelFrame>(file);
  const auto weights = std::make_shared<LinearWeights>(LinearWeights{.design = Design(frame->schema, file)});
  ByteReader& reader = file.section("weights");
  weights->values = reader.values<float, Buffer<float>>();
  weights->intercepts = reader.values<double>();
  weights->spreads = reader.values<double>();
  if (frame->task.is_multi_label)
    weights->forest.emplace(file.section("label trees"), frame->task.outputs(), weights->design.columns());
  reader.check(weights->outputs() == (weights->forest ? 0 : frame->task.outputs()) &&
                   weights->values.size() == weights->design.columns() * weights->outputs() &&
                   weights->spreads.size() == frame->schema.columns().size(),
               "its weights do not fit its columns");
  return {frame, weights};
}

void LinearModel::add_scores(const Features& features, const RowOrigins& origins, std::span<double> scores,
                             const RunContext& context) const {
  constexpr size_t kScoredRowsPerTask = 1024;
  const SparseMatrix matrix = weights_->design.matrix(features, context);
  refuse_missing_values(matrix, origins, context);
  const size_t outputs = weights_->outputs();
  context.pool.parallel_blocks(features.rows, kScoredRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t number = begin; number < end; ++number) {
      const SparseRow row = matrix.row(number);
      double* const own = &scores[number * outputs];
      for (size_t k = 0; k < outputs; ++k) own[k] += weights_->intercepts[k];
      for (size_t i = 0; i < row.size; ++i) {
        const float* const column = weights_->of_column(row.indices[i]).data();
        for (size_t k = 0; k < outputs; ++k) own[k] += double{row.values[i]} * column[k];
      }
    }
    weights_->design.for_each_excess(features, begin, end, [&](size_t row, size_t column, double excess) {
      for (size_t k = 0; k < outputs; ++k) scores[row * outputs + k] += excess * weights_->of_column(column)[k];
    });
  });
}

}  // namespace sparseflow
