// Gives bytes to the parser that SPARSEFLOW_PARSER names, and uses what comes out. An Error is a right answer.

#include <cstdlib>
#include <iostream>
#include <map>

#include "base/platform/file.h"
#include "fuzz/requests.h"
#include "learning/formats/text_source.h"
#include "learning/recommender/item_list.h"
#include "learning/training/checkpoint.h"
#include "learning/training/model_file.h"
#include "learning/training/trainings.h"
#include "runtime/wire/bundle.h"
#include "runtime/wire/example.h"
#include "sparseflow/sparseflow.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

const TempFolder folder;

template <class Work>
void attempt(Work work) {
  try {
    work();
  } catch (const Error&) {
  }
}

// Here an Error is a finding: whatever training gives must open again.
void reopen(const Model& model) {
  try {
    model_from_bytes(model.to_bytes());
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    std::abort();
  }
}

void train_and_predict(std::string_view bytes, FileFormat format) {
  const std::string path = folder.write("data", bytes);
  TextSource::chunk_bytes = 16 << bytes.size() % 8;
  const Dataset data = read_dataset({path}, {{format}});
  SupervisedOptions shared{{.label = data.columns.at(0).name}};
  if (data.queries) shared.loss = Loss::Ranking;
  const auto use = [&](const SupervisedModel& model) {
    reopen(model);
    model.predict_files({path}, {{format}}, [](const PredictedBatch&) {});
  };
  bytes.size() % 2 == 0 ? use(train_linear(data, {shared, 1.0, 0, 1e-2, 2})) : use(train_trees(data, {shared, 1}));
}

void text(std::string_view bytes) {
  const std::string path = folder.write("text", bytes);
  train_embeddings(Corpus::read({path}), {.dim = 2, .window = 1, .min_count = 1, .epochs = 1}).evaluate_file(path);
}

void use_recommender(const RecommenderModel& model) {
  html_report(model);
  model.recommend({}, {.barred = {"p01"}, .explain = true});
  model.recommend_to({.items = {model.items().back()}});
}

// The bytes are a log, and also a list of items.
void events(std::string_view bytes) {
  const std::string path = folder.write("events", bytes);
  RecommenderOptions options;
  options.order = bytes.size() % 2 == 0 ? "day" : "";
  options.weight = bytes.size() % 3 == 0 ? "n" : "";
  options.method = static_cast<RecommenderMethod>(bytes.size() % 5);
  const RecommenderModel model = train_recommender_on_files({path}, options);
  reopen(model);
  use_recommender(model);
  model.recommend({.events = model.read_events({path})});
  recommender::read_item_list(path, model, "", Monitor::silent());
}

// The checksum is put right, or nothing would get past it.
std::string sealed(const FileKind& kind, std::string_view body) {
  std::string bytes;
  write_container(
      kind, [&](ByteWriter& writer) { std::ranges::for_each(body, [&](char byte) { writer.value(byte); }); },
      [&](std::string_view part) { bytes += part; });
  return bytes;
}

void use_supervised(const SupervisedModel& model) {
  html_report(model);
  if (const auto* linear = dynamic_cast<const LinearModel*>(&model)) {
    if (model.is_multi_label()) {
      linear->label_terms(5, 3);
    } else {
      linear->coefficients();
    }
  }
  Dataset data;
  if (model.columns().empty()) data.sparse = SparseRows::from_dense(std::vector<float>{0, 1, 2, 3, 4, 0}, 3);
  for (const ColumnSummary& column : model.columns()) {
    data.columns.push_back(
        Column::of_strings(column.name, std::vector<std::string>{"", column.kind == ColumnKind::Date     ? "2024-02-03"
                                                                     : column.kind == ColumnKind::Number ? "70"
                                                                                                         : "Oslo"}));
  }
  if (!model.classes().empty()) model.predict_top(data, 3);
  model.predict(data, true);
}

void model_file(std::string_view bytes) {
  attempt([&] { model_from_bytes(bytes); });
  // The first byte chooses the format's version.
  if (bytes.empty()) return;
  FileKind kind = kModelFile;
  kind.version = static_cast<uint8_t>(bytes[0]);
  const std::shared_ptr<Model> model = model_from_bytes(sealed(kind, bytes.substr(1)));
  if (const auto* embeddings = dynamic_cast<const EmbeddingsModel*>(model.get()))
    return void(embeddings->similar({"box"}));
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(model.get()))
    return use_recommender(*recommender);
  use_supervised(dynamic_cast<const SupervisedModel&>(*model));
}

// The first byte chooses the training that resumes.
void checkpoint(std::string_view bytes) {
  if (bytes.empty()) return;
  const Training& training = trainings()[static_cast<uint8_t>(bytes[0]) % trainings().size()];
  const std::string path = folder.write("saved", sealed(kCheckpointFile, bytes.substr(1)));
  reopen(*training(path, RunContext()));
}

// Only the trainers themselves can stop where each kind of stage is under way.
void write_checkpoint_seeds(const std::string& corpus) {
  const size_t start = sealed(kCheckpointFile, "").size() - sizeof(uint32_t);
  for (size_t number = 0, seeds = 0; number < trainings().size(); ++number) {
    for (const std::string& saved : checkpoints_of(trainings()[number], folder.path("saved"))) {
      AtomicFile seed(corpus + "/seed" + std::to_string(seeds++));
      seed.write(static_cast<char>(number) + saved.substr(start, saved.size() - start - sizeof(uint32_t)));
      seed.commit();
    }
  }
}

// Graphs are planned but not run: a sound one may loop for ever, or write files.
void graph(std::string_view bytes) {
  attempt([&] {
    Graph imported;
    imported.import_graph_def(bytes);
    imported.to_graph_def();
  });
  folder.write("saved_model.pb", bytes);
  SavedModel(folder.path(), {.restores = false}).missing_ops();
}

// As a SavedModel and as a frozen graph.
void text_graph(std::string_view bytes) {
  attempt([&] { SavedModel(folder.write("graph.pbtxt", bytes), {.restores = false}).missing_ops(); });
  SavedModel(folder.write("saved_model.pbtxt", bytes), {.restores = false}).missing_ops();
}

// An index with its data after it, or else one entry and its data in a sound index.
void bundle(std::string_view bytes) {
  const auto read_all = [&](std::string_view index, std::string_view data) {
    folder.write("b.index", index);
    folder.write("b.data-00000-of-00001", data);
    const wire::BundleReader reader(folder.path("b"));
    for (const auto& [key, value] : reader.index()) attempt([&] { reader.read(reader.entry(key)); });
  };
  const size_t cut = std::min(bytes.find("CUT!"), bytes.size());
  const std::string_view first = bytes.substr(0, cut), data = bytes.substr(std::min(cut + 4, bytes.size()));
  attempt([&] { read_all(first, data); });
  read_all(wire::encode_table({{"", "\x08\x01"}, {"x", std::string(first)}}), data);
}

void example(std::string_view bytes) {
  attempt([rest = bytes]() mutable {
    const auto read = [&](std::span<char> into) {
      return std::exchange(rest, rest.substr(std::min(rest.size(), into.size()))).copy(into.data(), into.size());
    };
    for (std::string record; wire::read_record(read, "fuzz", record);) continue;
  });
  const auto keys = [](std::vector<std::string> names) { return Tensor::vector(names); };
  eager::raw_ops::ParseExampleV2()
      .num_sparse(2)
      .sparse_types({DataType::String, DataType::Int64})
      .ragged_value_types({DataType::Float})
      .ragged_split_types({DataType::Int64})
      .dense_shapes({PartialShape(Shape{1}), PartialShape(Shape{-1, 2})})
      .call(eager::Context(), keys({std::string(bytes), ""}), keys({}), keys({"marital", "children"}),
            keys({"age", "grade"}), keys({"hours"}), {Tensor::of<float>({1}, {0}), Tensor::scalar(int64_t{0})});
}

void ensemble(std::string_view bytes) {
  namespace raw = eager::raw_ops;
  const eager::Context context;
  const Tensor handle = raw::BoostedTreesEnsembleResourceHandleOp().call(context), buckets(DataType::Int32, {20, 2}),
               zeros(DataType::Int32, {20});
  const std::vector<Tensor> features(4, buckets);
  raw::BoostedTreesCreateEnsemble().call(context, handle, Tensor::scalar(int64_t{0}),
                                         Tensor::scalar(std::string(bytes)));
  raw::BoostedTreesSerializeEnsemble().call(context, handle);
  attempt([&] { raw::BoostedTreesGetEnsembleStates().call(context, handle); });
  for (const int64_t logits : {1, 2}) {
    attempt([&] { raw::BoostedTreesPredict().logits_dimension(logits).call(context, handle, features); });
    attempt([&] {
      raw::BoostedTreesTrainingPredict().logits_dimension(logits).call(context, handle, zeros, zeros, features);
    });
  }
  raw::BoostedTreesExampleDebugOutputs().logits_dimension(1).call(context, handle, features);
}

const std::map<std::string, void (*)(std::string_view)> kParsers = {
    {"table", [](std::string_view bytes) { train_and_predict(bytes, FileFormat::Auto); }},
    {"json_lines", [](std::string_view bytes) { train_and_predict(bytes, FileFormat::JsonLines); }},
    {"libsvm", [](std::string_view bytes) { train_and_predict(bytes, FileFormat::Libsvm); }},
    {"text", text},
    {"events", events},
    {"model", model_file},
    {"checkpoint", checkpoint},
    {"graph", graph},
    {"text_graph", text_graph},
    {"bundle", bundle},
    {"example", example},
    {"rest", rest_request},
    {"grpc", grpc_request},
    {"model_config", model_config},
    {"ensemble", ensemble}};

}  // namespace
}  // namespace sparseflow::testing

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const sparseflow::ThreadCount threads(1);
  if (const char* corpus = std::getenv("SPARSEFLOW_CHECKPOINT_SEEDS"))
    sparseflow::testing::write_checkpoint_seeds(corpus);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace sparseflow::testing;
  static const auto parse = kParsers.at(std::getenv("SPARSEFLOW_PARSER"));
  const sparseflow::ThreadCount threads(1);
  attempt([&] { parse({data, size}); });
  return 0;
}
