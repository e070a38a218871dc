#pragma once

#include "learning/training/checkpoint.h"
#include "learning/training/frame.h"

namespace sparseflow {

class TrainingSetup;

// How a supervised trainer wants its data prepared.
struct TrainerNeeds {
  TrainingSet::MissingValues missing_sparse_values;
  // With more than two classes. Otherwise each is scored against the rest.
  bool uses_softmax = false;

  bool takes_several_labels = false;

  // Whether a setting is left to validation, so that rows are held out even without --validate.
  bool tunes_settings = false;

  // Puts a held-out score into the frame's record, as cheaply as will tell one choice of columns from another.
  std::function<void(TrainingSetup&)> validate = nullptr;
  // The entries of options that name columns, which are then never dropped.
  std::vector<std::string> kept_columns = {};
};

// What every supervised trainer starts from: the encoded data, under the options' memory limit, with the checkpoint
// loaded and the model's frame begun. The trainer fills in the frame's record, and calls finish() last.
class TrainingSetup {
 public:
  // `recorded` are all the trainer's options, of which `options` is the shared part.
  TrainingSetup(Dataset data, const SupervisedOptions& options, const RecordedOptions& recorded,
                const TrainerNeeds& needs, const RunContext& caller);

  // The caller's, with the memory budget.
  const RunContext& context() const { return context_; }
  TrainingSet& set() { return set_; }
  ModelFrame& frame() { return *frame_; }
  // For a trainer's own changes to the schema, which a checkpoint's checksum does not see. `revise` also gets all the
  // features that must go on matching it, those of the training rows first, and returns whether it changed any.
  void revise_schema(FunctionRef<bool(Schema&, std::span<Features* const>)> revise);
  // Call it before the first phase, once it is known how this data will be trained on.
  void begin(const std::vector<Phase>& phases) { checkpoint_.begin(phases); }
  // The phase "fit" has until the time limit. All others share the part of it that is for choosing settings.
  StageName phase(std::string name) {
    Pace* const pace = name == "fit" ? fit_pace_.get() : search_pace_.get();
    return {&checkpoint_, std::move(name), pace};
  }
  bool has_fit_ended_early() const { return fit_pace_->has_ended_early(); }

  // Sets the rows' start scores, from the earlier model's part as it reads the new schema.
  template <class TrainedModel, class Part>
  void start_from(Part part) {
    set_start_scores(TrainedModel(frame_, std::move(part)));
  }

  // Makes the model from the frame and the trainer's own part, and warns if its score is poor or cannot be trusted.
  // `coefficients` is how many a linear model has.
  template <class TrainedModel, class Part>
  TrainedModel finish(Part part, size_t coefficients = 0) {
    TrainedModel model(frame_, std::move(part));
    note_early_end();
    frame_->report_sample = {};
    check_outcome(model, coefficients);
    frame_->task.custom_loss = nullptr;  // the model outlives the caller's function
    // `evaluate` weighs no classes, so neither does the constant that is saved for it.
    if (set_.has_class_weights) frame_->task.constant = set_.unweighted_constant;
    return model;
  }

 private:
  // For TrainerNeeds::validate. It has no checkpoint, and checks nothing.
  TrainingSetup(TrainingSet set, const std::shared_ptr<Pace>& pace, const RunContext& context);

  TrainingSet with_useful_features(TrainingSet set, const SupervisedOptions& options, const TrainerNeeds& needs) const;
  void note_early_end();
  void set_start_scores(const SupervisedModel& start);
  void check_outcome(const SupervisedModel& model, size_t coefficients) const;

  const std::function<double()> clock_;
  const MemoryLimit limit_;
  const RunContext context_;
  TrainingSet set_;
  Checkpoint checkpoint_;
  const std::shared_ptr<ModelFrame> frame_;
  const std::shared_ptr<Pace> search_pace_;
  const std::shared_ptr<Pace> fit_pace_;
  // Some training rows, to check a model on if none are held out. Trainers free the set's own features.
  Examples sample_;
};

}  // namespace sparseflow
