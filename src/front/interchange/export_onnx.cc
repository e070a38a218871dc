// Writes a linear model or a forest, with its preprocessing, as an ONNX model.

#include <nlohmann/json.hpp>

#include "base/platform/file.h"
#include "front/interchange/export_formats.h"
#include "front/interchange/onnx_graph.h"
#include "front/interchange/write_scoring.h"

namespace sparseflow {
namespace {

void write_as_onnx(const Exportable& model, const std::string& path) {
  const scoring::Description& description = *model.description;
  exporting::OnnxFile file;
  exporting::OnnxGraph graph(file);
  exporting::write_scoring(graph, description, *model.monitor);
  if (!description.classes.empty()) {
    const nlohmann::json classes = description.classes;
    file.add_property("classes",
                      classes.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace));
  }
  write_file(path, file.finish());
}

}  // namespace

const ExportFormat kOnnxFormat = {.name = "onnx",
                                  .title = "an ONNX model",
                                  .takes = [](const Exportable& model) { return model.description.has_value(); },
                                  .find_obstacle = find_obstacle_to_graphs,
                                  .write = write_as_onnx};

}  // namespace sparseflow
