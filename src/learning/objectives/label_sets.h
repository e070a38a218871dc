#pragma once

#include <optional>
#include <string>

#include "learning/objectives/task.h"
#include "learning/table/names.h"
#include "sparseflow/model/supervised_model.h"

// Several labels a row: when a label column has them, and how its cells become sets of numbers and back.

namespace sparseflow {

// Whether the options, or the form of the data, say so. Cells that only look like tags are classes wherever they can
// be, and get a note.
bool has_several_labels(const Dataset& data, const ColumnRoles& roles, const SupervisedOptions& options,
                        const RunContext& context);

// What stands between the labels of a cell. It is 0 if they can only be written as a list.
char find_label_separator(const Dataset& data, const Column& label, const ColumnOptions& options, Monitor& monitor);

// As plain strings, which are empty where a row has no label.
Column as_label_cells(Column label, char separator, const MemoryBudget& memory);

// From such cells. Under ClassOrder::AsListed, a value that no row has still gives its labels their places.
Task multi_label_task(const Dataset& data, const Column& cells, char separator, Loss asked, ClassOrder order);
LabelSets label_sets_of(const Task& task, const Column& cells, const MemoryBudget& memory);

// The cell that has these labels.
std::string spell_labels(const Task& task, const Ranking& labels);

}  // namespace sparseflow
