#include "learning/training/label_evaluation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/text.h"

namespace sparseflow {

LabelEvaluator::LabelEvaluator(const Task& task, size_t further_cutoff)
    : label_count_(task.classes.size()),
      cutoffs_(label_cutoffs(task, further_cutoff)),
      constant_(task, top()),
      all_(cutoffs_) {}

void LabelEvaluator::add(const Targets& targets, size_t row, const Ranking& top, const Ranking& likely,
                         const std::string* group) {
  const std::span<const uint32_t> actual = targets.label_sets.of(row);
  const auto add_to = [&](Group& sums) {
    ++sums.rows;
    sums.model.add(actual, top, likely, targets.weight(row));
    sums.constant.add(actual, constant_.top, constant_.likely, targets.weight(row));
  };
  add_to(all_);
  if (group != nullptr) add_to(groups_.try_emplace(*group, cutoffs_).first->second);
  if (actual.empty()) ++unlabelled_rows_;
  labels_ += actual.size();
  unknown_labels_ += std::ranges::count(actual, LabelSets::kUnknown);
}

Evaluation LabelEvaluator::Group::evaluation() const {
  return {.rows = rows, .metrics = model.metrics(), .constant_metrics = constant.metrics()};
}

Evaluation LabelEvaluator::evaluation() const {
  Evaluation whole = all_.evaluation();
  whole.label_totals = all_.model.totals(label_count_);
  for (const auto& [value, group] : groups_) {
    whole.groups.push_back(group.evaluation());
    whole.groups.back().value = value;
  }
  return whole;
}

void LabelEvaluator::report(const std::string& source, Monitor& monitor) const {
  if (unlabelled_rows_ > 0) {
    monitor.note(
        fmt::format("{}: {} no label, so any label that is predicted there is wrong. Precision and recall at k leave "
                    "such rows out, and with --skip-unlabelled all metrics do",
                    source, counted(unlabelled_rows_, "row has", "rows have")));
  }
  if (unknown_labels_ == 0) return;
  const std::string message = fmt::format("{}: training did not have {} of the rows' {}. Those count as missed", source,
                                          with_commas(unknown_labels_), counted(labels_, "label"));
  if (2 * unknown_labels_ > labels_) {
    monitor.warn(message + ". Check that they are spelt and separated as in training");
  } else {
    monitor.note(message);
  }
}

}  // namespace sparseflow
