#pragma once

#include "learning/features/schema.h"
#include "learning/inference/batch_reader.h"
#include "learning/objectives/task.h"

// Reading files for a trained model, by the specs of its columns.

namespace sparseflow {

WantedColumn wanted_label(const Schema& schema, const Task& task);
// The `wanted` columns, of which those that are numbers are the label and the weight; the features; and any offset.
std::vector<WantedColumn> wanted_columns(const Schema& schema, std::vector<WantedColumn> wanted);
// With the model's missing words and date format.
FileOptions with_options_of_training(FileOptions options, const Schema& schema);

// A whole file, of which each process gets its share. Its cells are read as those of any later file are.
Dataset read_validation_file(const Schema& schema, const WantedColumn& label, const std::string& path,
                             const FileOptions& options, const RunContext& context);

// Each batch has the `extra` columns first, and then those that the model needs.
BatchReader open_model_input(const Schema& schema, const std::vector<std::string>& paths, const FileOptions& given,
                             std::vector<BatchReader::Wanted> extra, const RunContext& context);

// Takes the first columns out of a batch, since one may have the name of a feature.
std::vector<Column> take_columns(Dataset& batch, size_t count);

// Says how many categories or indices training did not have, if there were any.
void note_unseen(size_t unseen, const Schema& schema, Monitor& monitor);

// For rows in memory, whose dates may be in another zone than training's were.
void warn_of_other_zones(const Schema& schema, const Dataset& data, Monitor& monitor);

}  // namespace sparseflow
