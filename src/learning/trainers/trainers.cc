#include "learning/trainers/trainers.h"

#include <fmt/format.h>

#include "learning/embeddings/trainer.h"
#include "learning/linear/trainer.h"
#include "learning/recommender/trainer.h"
#include "learning/trees/trainer.h"

namespace sparseflow {

const std::vector<Trainer>& all_trainers() {
  static const std::vector<Trainer> kTrainers = {
      linear_trainer(),
      trees_trainer(),
      embeddings_trainer(),
      recommender_trainer(),
  };
  return kTrainers;
}

const Trainer* find_trainer(ModelKind kind) {
  for (const Trainer& trainer : all_trainers()) {
    if (trainer.kind == kind) return &trainer;
  }
  return nullptr;
}

const Trainer& trainer_of(const Model& model) {
  const Trainer* const trainer = find_trainer(model.kind());
  if (trainer == nullptr) fail(Code::Internal, "no trainer makes models of kind {}", static_cast<int>(model.kind()));
  return *trainer;
}

const Trainer& trainer_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Trainer& trainer : all_trainers()) {
    if (trainer.name == name) return trainer;
    names.push_back(trainer.name);
  }
  refuse_usage("there is no trainer {}. Choose one of: {}", quote(name), fmt::to_string(fmt::join(names, ", ")));
}

}  // namespace sparseflow
