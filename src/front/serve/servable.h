#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "front/serve/json_writer.h"
#include "front/serve/limits.h"
#include "front/serve/request_bodies.h"
#include "front/serve/request_metrics.h"
#include "sparseflow/core/monitor.h"
#include "sparseflow/saved_model/loaded_model.h"

// One loaded version of a model, of any kind, as REST and gRPC call it.

namespace sparseflow::serve {

enum class ExampleMethod { Classify, Regress };

struct ExampleResults {
  // For Classify both are [rows, classes], and one may be absent. For Regress there are only scores, one a row.
  Tensor labels;
  Tensor scores;
  int64_t rows = 0;
  int64_t classes = 0;
};

// Its answers do not change once it is loaded, and threads share it. What a kind of model cannot do is an Error that
// says so.
class Servable {
 public:
  virtual ~Servable() = default;

  // "saved_model", or the name of our trainer.
  virtual std::string_view kind() const = 0;
  virtual const std::map<std::string, Signature>& signatures() const = 0;
  // An unknown one is Code::InvalidArgument.
  const Signature& signature(std::string_view name) const;
  // Adds members to the metadata, for what the signatures do not say.
  virtual void describe(JsonWriter& json) const = 0;
  // Null for a kind of model that does not know its training data.
  virtual const UnfamiliarCounts* unfamiliar_counts() const { return nullptr; }

  // Gives the outputs in `wanted`, which the signature has, or all if it is empty.
  virtual NamedTensors predict_tensors(std::string_view signature, NamedTensors inputs,
                                       std::span<const std::string> wanted) const = 0;
  virtual NamedTensors predict_json(const PredictBody& body) const = 0;

  // Whether a few rows take only microseconds, and a row's answer depends on no other row.
  virtual bool merges_requests() const { return false; }
  // The outputs for the rows of all the bodies, which are by row.
  virtual NamedTensors predict_merged(std::span<const PredictBody> bodies) const;

  virtual ExampleResults run_json_examples(ExampleMethod method, const ExamplesBody& body) const;
  virtual ExampleResults run_examples(ExampleMethod method, const SerializedExamples& examples) const;

  // Each writes the members of the answer.
  virtual void explain(const PredictBody& body, JsonWriter& json) const;
  virtual void similar(JsonValue body, JsonWriter& json) const;
  virtual void recommend(JsonValue body, JsonWriter& json) const;

  // `need` ends the sentence "... needs".
  [[noreturn]] void refuse_kind(std::string_view action, std::string_view need) const;
};

// Loads a model file of ours, a SavedModel or a frozen graph, and tries it. The monitor hears of signatures that cannot
// run, if others can.
std::unique_ptr<const Servable> load_servable(const std::string& path, const Limits& limits, Monitor& monitor);

// Keeps only the outputs in `wanted`, unless that is empty.
NamedTensors filtered(NamedTensors outputs, std::span<const std::string> wanted);

}  // namespace sparseflow::serve
