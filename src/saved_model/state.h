#pragma once

#include "sparseflow/saved_model/saved_model.h"
#include "wire/meta_graph.h"

namespace sparseflow {

struct SavedModel::State {
  std::string folder;
  std::string bytes;
  wire::MetaGraph meta_graph;
  Session session;
};

}  // namespace sparseflow
