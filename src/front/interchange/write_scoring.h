// Writes a model's whole scoring into a graph: inputs, features, sums, the link and outputs.
#pragma once

#include "front/interchange/feature_graph.h"
#include "sparseflow/core/monitor.h"

namespace sparseflow::exporting {

// `monitor` gets a note wherever the graph takes a column otherwise than a caller would expect, or cannot be exact.
void write_scoring(ScoringGraph& graph, const scoring::Description& model, Monitor& monitor);

// These give [rows, outputs] doubles, without the base scores. Where nothing is added, it may be one column.
Value write_sums(const scoring::Linear& linear, size_t outputs, FeatureGraph& features);
Value write_sums(const scoring::Forest& forest, size_t outputs, FeatureGraph& features);

}  // namespace sparseflow::exporting
