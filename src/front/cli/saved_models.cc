#include "front/cli/saved_models.h"

#include <fmt/format.h>

#include <filesystem>

#include "front/cli/json.h"
#include "front/cli/output_table.h"
#include "front/interchange/run_files.h"
#include "learning/table/names.h"
#include "learning/training/container.h"
#include "runtime/saved_model/model_file.h"
#include "sparseflow/saved_model/saved_model.h"

namespace sparseflow::cli {
namespace {

std::set<std::string> ops_that_tensorflow_lacks(const SavedModel& model) {
  std::set<std::string> ops = model.needed_ops();
  std::erase_if(ops, [](const std::string& op) { return op.find("BoostedTrees") == std::string::npos; });
  return ops;
}

// All of them if `only_name` is empty.
std::map<std::string, Signature> chosen_signatures(const SavedModel& model, const std::string& only_name) {
  if (only_name.empty()) return model.signatures();
  return {{only_name, model.signature_named(only_name)}};
}

Json tensors_json(const std::map<std::string, TensorInfo>& tensors) {
  Json object = Json::object();
  for (const auto& [key, info] : tensors) {
    object[key] = {{"tensor", info.name}, {"dtype", dtype_name(info.dtype)}, {"shape", info.shape.to_string()}};
  }
  return object;
}

const char* composite_kind_name(const CompositeInfo& info) {
  return info.kind == CompositeInfo::Kind::Sparse ? "sparse" : "ragged";
}

Json composites_json(const std::map<std::string, CompositeInfo>& composites) {
  Json object = Json::object();
  for (const auto& [name, info] : composites) {
    object[name] = {{"kind", composite_kind_name(info)},
                    {"dtype", dtype_name(info.dtype)},
                    {"shape", info.shape.to_string()},
                    {"parts", info.parts}};
  }
  return object;
}

Json saved_model_json(const SavedModel& model, const std::map<std::string, Signature>& signatures) {
  Json object = {{"kind", "saved-model"},
                 {"tensorflow_version", model.tensorflow_version()},
                 {"ops", model.needed_ops()},
                 {"ops_sparseflow_lacks", model.missing_ops()},
                 {"ops_tensorflow_lacks", ops_that_tensorflow_lacks(model)},
                 {"tags", model.tags()},
                 {"folder", model.folder()}};
  for (const auto& [name, signature] : signatures) {
    Json features = Json::object();
    for (const auto& [key, dtype, width] : model.example_features(name)) {
      features[key] = {{"dtype", dtype_name(dtype)}, {"width", width}};
    }
    object["signatures"][name] = {{"inputs", tensors_json(signature.inputs)},
                                  {"outputs", tensors_json(signature.outputs)},
                                  {"features", features},
                                  {"composite_inputs", composites_json(model.composites(name).inputs)},
                                  {"composite_outputs", composites_json(model.composites(name).outputs)}};
  }
  return object;
}

// A sparse or ragged tensor takes one row, in place of those of its parts.
void add_tensor_rows(const char* role, std::map<std::string, TensorInfo> tensors,
                     const std::map<std::string, CompositeInfo>& composites, TableRows& rows) {
  for (const auto& [name, info] : composites) {
    for (const std::string& part : info.parts) tensors.erase(part);
    const std::string layout =
        fmt::format("{}, {}: {}", info.shape.to_string(), composite_kind_name(info), fmt::join(info.parts, ", "));
    rows.push_back({role, name, std::string(dtype_name(info.dtype)), layout});
  }
  for (const auto& [key, info] : tensors) {
    rows.push_back({role, key, std::string(dtype_name(info.dtype)), info.shape.to_string()});
  }
}

std::string signature_table(const SavedModel& model, const std::string& name) {
  TableRows rows;
  add_tensor_rows("input", model.signature_named(name).inputs, model.composites(name).inputs, rows);
  for (const auto& [key, dtype, width] : model.example_features(name)) {
    rows.push_back({"feature", key, std::string(dtype_name(dtype)), width < 0 ? "any number" : std::to_string(width)});
  }
  add_tensor_rows("output", model.signature_named(name).outputs, model.composites(name).outputs, rows);
  return format_table(rows, /*text_columns=*/4);
}

std::string name_listing(const std::set<std::string>& names) {
  return printable(fmt::to_string(fmt::join(names, ", ")));
}

std::string saved_model_text(const SavedModel& model, const std::map<std::string, Signature>& signatures,
                             const std::string& path) {
  std::string text = model.folder().empty() ? "A frozen graph" : "A SavedModel";
  if (!model.tensorflow_version().empty()) text += " from TensorFlow " + printable(model.tensorflow_version());
  if (!model.folder().empty() && model.folder() != path) text += ", in " + printable(model.folder());
  if (model.tags() != SavedModel::Options().tags) text += ", with the tags " + name_listing(model.tags());
  text += ".\n";
  for (const auto& [name, signature] : signatures) {
    text += fmt::format("\nSignature {}:\n", printable(name));
    text += signature_table(model, name);
  }
  const std::set<std::string> missing_here = model.missing_ops();
  if (missing_here.empty()) {
    text += "\nsparseflow has every op that it needs.\n";
  } else {
    text += fmt::format("\nsparseflow cannot run: {}.\n", name_listing(missing_here));
  }
  const std::set<std::string> missing_in_tensorflow = ops_that_tensorflow_lacks(model);
  if (!missing_in_tensorflow.empty()) {
    text += fmt::format("Today's TensorFlow cannot run: {}.\n", name_listing(missing_in_tensorflow));
    text +=
        fmt::format("To rewrite them: sparseflow export {} --format saved-model -o NEW\n", printable(shell_word(path)));
  }
  return text;
}

}  // namespace

bool is_saved_model(const std::string& path) {
  refuse_other_model_formats(path);
  std::error_code unused;
  if (std::filesystem::is_directory(path, unused)) return true;
  return (path.ends_with(".pb") || path.ends_with(".pbtxt")) && !is_own_model_file(path);
}

void LoadingFlags::declare(OptionList& list) {
  list.list("tags", "TAGS", tags, "For a SavedModel: those of the graph. By default serve, else the only graph");
  list.list("inputs", "TENSORS", inputs, "For a frozen graph: what to feed. By default its placeholders");
  list.list("outputs", "TENSORS", outputs, "For a frozen graph: what to fetch. By default what no node reads");
}

SavedModel::Options LoadingFlags::options() const {
  SavedModel::Options options{
      .falls_back_to_only_graph = tags.empty(), .inputs = split_entries(inputs), .outputs = split_entries(outputs)};
  if (!tags.empty()) {
    const std::vector<std::string> names = split_entries(tags);
    options.tags = {names.begin(), names.end()};
  }
  return options;
}

PredictTotals predict_with_saved_model(Invocation& invocation, const PredictOptions& options,
                                       const LoadingFlags& loading, const SignatureFlags& signature,
                                       TableWriter& writer) {
  if (options.explain) refuse_usage("--explain needs one of sparseflow's own models, not a SavedModel");
  Stopwatch watch;
  const SavedModel model(invocation.model, loading.options());
  OutputTable table(model.signature_named(signature.name), model.composites(signature.name),
                    split_entries(signature.lists), split_entries(options.keep), writer);
  // Loading counts as predicting.
  PredictTotals totals{.predict_seconds = watch.lap()};
  const auto take = [&](const NamedTensors& outputs, size_t rows, const std::vector<Column>& kept, double run_seconds) {
    totals.rows += rows;
    totals.read_seconds += watch.lap() - run_seconds;
    totals.predict_seconds += run_seconds;
    table.write(outputs, rows, kept);
    // Writing counts as neither.
    watch.lap();
  };
  const FileRun files{.model = model,
                      .signature = signature.name,
                      .paths = invocation.operands,
                      .options = static_cast<const FileOptions&>(options),
                      .keep = options.keep};
  if (signature.profiles) {
    const Session::Callable timed = model.callable(signature.name).profiled();
    const auto run = [&](const NamedTensors& inputs) {
      return run_by_keys(timed, model.signature_named(signature.name), inputs);
    };
    run_files_through(run, files, take, invocation.terminal);
    totals.profile = timed.profile();
  } else {
    model.run_files(files.paths, options, options.keep, signature.name, take, invocation.terminal);
  }
  table.finish();
  return totals;
}

void inspect_saved_model(Invocation& invocation, const LoadingFlags& loading, const std::string& only_signature) {
  SavedModel::Options options = loading.options();
  options.restores = false;
  const SavedModel model(invocation.model, options);
  const std::map<std::string, Signature> signatures = chosen_signatures(model, only_signature);
  if (invocation.wants_json) {
    print_json(saved_model_json(model, signatures), invocation.terminal);
  } else {
    print(saved_model_text(model, signatures, invocation.model));
  }
}

}  // namespace sparseflow::cli
