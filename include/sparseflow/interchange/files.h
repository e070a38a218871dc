#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sparseflow/core/error.h"
#include "sparseflow/core/monitor.h"
#include "sparseflow/model/model.h"

namespace sparseflow {

// Opens a model of any kind. A damaged file is Code::DataLoss, and one from a later version Code::Unimplemented.
std::shared_ptr<Model> load_model(const std::string& path);
std::shared_ptr<Model> model_from_bytes(std::string_view bytes, const std::string& source = "the model");

// load<LinearModel>(path). A model of another kind is an Error.
template <class Kind>
std::shared_ptr<Kind> load(const std::string& path) {
  std::shared_ptr<Kind> model = std::dynamic_pointer_cast<Kind>(load_model(path));
  if (!model) throw Error(Code::InvalidArgument, path + " holds another kind of model");
  return model;
}

// Writes a model for another tool: "liblinear", "xgboost", "word2vec", "saved-model" or "onnx". A format that cannot
// hold the model is an Error that names those which can. The monitor gets any notes on how to feed the export.
void export_model(const Model& model, const std::string& format, const std::string& path,
                  Monitor& monitor = Monitor::silent());

// Copies a SavedModel with its boosted-trees ops rewritten into ordinary ones, so that today's TensorFlow loads it.
void rescue_saved_model(const std::string& from, const std::string& to);

}  // namespace sparseflow
