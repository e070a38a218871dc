// Writes a linear model or a forest, with its preprocessing, as a SavedModel of ordinary TensorFlow ops.

#include "front/interchange/export_formats.h"
#include "front/interchange/saved_model_folder.h"
#include "front/interchange/tensorflow_graph.h"
#include "front/interchange/write_scoring.h"

namespace sparseflow {
namespace {

void write_as_saved_model(const Exportable& model, const std::string& folder) {
  exporting::TensorFlowGraph graph;
  exporting::write_scoring(graph, *model.description, *model.monitor);
  write_saved_model(folder, graph.finish());
}

}  // namespace

const ExportFormat kSavedModelFormat = {.name = "saved-model",
                                        .title = "a SavedModel",
                                        .takes = [](const Exportable& model) { return model.description.has_value(); },
                                        .find_obstacle = find_obstacle_to_graphs,
                                        .write = write_as_saved_model};

}  // namespace sparseflow
