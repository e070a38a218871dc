#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/options.h"
#include "base/execution/run_context.h"
#include "learning/training/model_file.h"
#include "sparseflow/data/read.h"
#include "sparseflow/model/model.h"

// What a trainer tells the command line, Python, MPI, `load` and the report about itself. Each trainer's folder makes
// one Trainer, and learning/trainers lists them.

namespace sparseflow {

struct Coefficient;
struct SupervisedOptions;

// Training data that the caller already holds. A trainer refuses a form that it cannot use.
struct InMemoryData {
  // A table or sparse rows. Without them, the data is `sentences`.
  std::optional<Dataset> rows;
  std::optional<Dataset> validation_rows;
  std::vector<std::vector<std::string>> sentences;
};

// One training, from options to model. Set the options, call read_files() or take_data(), and then train(), once.
class TrainingJob {
 public:
  TrainingJob() = default;
  // The list of options refers to the job's own members.
  TrainingJob(const TrainingJob&) = delete;
  TrainingJob& operator=(const TrainingJob&) = delete;
  virtual ~TrainingJob() = default;

  virtual const OptionList& options() const = 0;
  virtual const FileOptions& file_options() const = 0;
  // The checkpoint's path, or empty. The caller removes that file once the model is safe.
  virtual const std::string& checkpoint() const = 0;

  // For the members that no flag can set, such as functions. Null unless the trainer is supervised.
  virtual SupervisedOptions* supervised_options() { return nullptr; }
  virtual void read_files(const std::vector<std::string>& paths, const RunContext& context) = 0;
  virtual void take_data(InMemoryData data, const RunContext& context) = 0;
  virtual std::shared_ptr<Model> train(const RunContext& context) = 0;
};

// How the report draws and explains a model's learning curve.
struct CurveStyle {
  std::string_view explanation = "The loss on rows that were held out. Lower is better.";
  bool is_log_x = false;
  bool is_log_y = false;
};

struct Trainer {
  // As in `sparseflow train NAME`.
  std::string_view name;
  ModelKind kind;
  // For --help.
  std::string_view summary;
  std::string_view example;

  // Whether its models are SupervisedModels, which predict a label and have a report.
  bool is_supervised = false;
  // Whether `train` takes --report. A supervised trainer always does.
  bool has_report = false;
  // Whether it trains on the collective of its RunContext.
  bool runs_on_several_processes = false;

  std::unique_ptr<TrainingJob> (*make_job)();
  std::shared_ptr<Model> (*read_model)(ModelReader& file);

  // What the model is: `Linear model of "label": 2 classes (no, yes), logistic loss, 1,000 rows, 4 columns.`
  std::string (*model_phrase)(const Model& model);
  // What training chose and reached.
  std::string (*outcome_phrase)(const TrainingRecord& record);
  // The entries of TrainingRecord::outcome that JSON gives as integers, and as booleans.
  std::vector<std::string_view> integer_outcomes;
  std::vector<std::string_view> boolean_outcomes;
  // What TrainingRecord::constant_validation scores.
  std::string_view baseline_name = "constant";

  // For the report: what a column's importance measures, and the learning curve's style if it is not the default.
  std::string_view importance_phrase;
  CurveStyle (*curve_style)(const Curve& curve) = nullptr;

  // Null unless a model's score is a sum of named terms.
  std::vector<Coefficient> (*coefficients)(const Model& model) = nullptr;
  std::vector<double> (*intercepts)(const Model& model) = nullptr;
};

}  // namespace sparseflow
