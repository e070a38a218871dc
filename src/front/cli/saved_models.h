#pragma once

#include <optional>
#include <string>
#include <vector>

#include "front/cli/command.h"
#include "front/cli/table_writer.h"
#include "sparseflow/model/supervised_model.h"
#include "sparseflow/saved_model/loaded_model.h"

// What `predict` and `inspect` do when MODEL is a SavedModel or a frozen graph.

namespace sparseflow::cli {

// A folder, or a file of another's whose name ends as those of frozen graphs do. A model in a format that
// no command reads, such as that of Keras, is an Error.
bool is_saved_model(const std::string& path);

// The options that say which graph to load.
struct LoadingFlags {
  void declare(OptionList& list);
  SavedModel::Options options() const;

  std::vector<std::string> tags;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct PredictTotals {
  size_t rows = 0;
  double read_seconds = 0;
  double predict_seconds = 0;
  std::optional<Profile> profile;
};

// The options of `predict` that only a SavedModel has.
struct SignatureFlags {
  std::string name;
  std::vector<std::string> lists;
  bool profiles = false;
};

PredictTotals predict_with_saved_model(Invocation& invocation, const PredictOptions& options,
                                       const LoadingFlags& loading, const SignatureFlags& signature,
                                       TableWriter& writer);
// With an empty `only_signature`, it shows all.
void inspect_saved_model(Invocation& invocation, const LoadingFlags& loading, const std::string& only_signature);

}  // namespace sparseflow::cli
