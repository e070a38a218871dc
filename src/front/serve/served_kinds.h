#pragma once

#include <memory>
#include <string>

#include "front/serve/servable.h"
#include "sparseflow/embeddings/embeddings.h"
#include "sparseflow/model/supervised_model.h"
#include "sparseflow/recommender/recommender.h"

// The Servable of each kind of model. Each is in a file of its own.

namespace sparseflow::serve {

std::unique_ptr<const Servable> serve_saved_model(const std::string& path, const Limits& limits, Monitor& monitor);
std::unique_ptr<const Servable> serve_supervised_model(std::shared_ptr<const SupervisedModel> model,
                                                       const Limits& limits);
std::unique_ptr<const Servable> serve_embeddings(std::shared_ptr<const EmbeddingsModel> model, const Limits& limits);
std::unique_ptr<const Servable> serve_recommender(std::shared_ptr<const RecommenderModel> model, const Limits& limits);

// The method of the one signature that each of our models has.
inline constexpr const char* kPredictMethod = "tensorflow/serving/predict";

// A few bytes can ask for many values, as a row does of a model with many classes. This refuses an answer of more
// values than a body may have bytes, or than any server can afford.
void check_answer_size(size_t rows, size_t values_per_row, const Limits& limits);
size_t max_answer_values(const Limits& limits);

}  // namespace sparseflow::serve
