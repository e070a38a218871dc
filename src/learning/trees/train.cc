// Training boosted trees from start to end: bin the data, choose the settings, fit on all rows, and make the model.

#include <map>
#include <set>

#include "base/core/text.h"
#include "base/execution/run_context.h"
#include "learning/training/declared_options.h"
#include "learning/training/setup.h"
#include "learning/training/start_model.h"
#include "learning/training/wording.h"
#include "learning/trees/continuation.h"
#include "learning/trees/forest.h"
#include "learning/trees/revised_features.h"
#include "learning/trees/trainer.h"
#include "learning/trees/tuning.h"

namespace sparseflow {
namespace trees {
namespace {

TreesOptions checked_options(TreesOptions options, Monitor& monitor) {
  if (options.quantile != TreesOptions().quantile) options.loss_parameters["quantile"] = options.quantile;
  check_options(options);
  load_start_model(options, trees_trainer());
  const Loss loss = options.start_model ? options.start_model->loss() : options.loss;
  if (options.custom_loss && loss != Loss::Auto && loss != Loss::Squared && loss != Loss::Logistic)
    refuse_usage("a custom loss takes the place of the squared or the logistic loss, not of {}", loss_name(loss));
  // The sum of two forests is monotone only if both are.
  if (options.start_model && options.monotone.empty()) {
    const std::string monotone = recorded_option(options.start_model->record(), "monotone");
    if (!monotone.empty()) options.monotone = {monotone};
  }
  if (options.bins > kMaxValueBins) monitor.note(fmt::format("a column can have at most {} bins", kMaxValueBins));
  // -1 means no limit too, as in LightGBM.
  options.max_depth = std::max(options.max_depth, 0);
  return options;
}

// Those of the heaviest member. The final fit records the rounds.
void record_settings(Metrics& outcome, const Settings& settings) {
  outcome.set("trees", settings.rounds);
  outcome.set("leaves", settings.rules.growth.max_leaves);
  outcome.set("min_leaf_rows", settings.rules.growth.min_leaf_rows);
  outcome.set("learning_rate", settings.rules.learning_rate);
  outcome.set("l2", settings.rules.growth.penalty.l2);
  outcome.set("row_fraction", settings.rules.row_fraction);
  outcome.set("column_fraction", settings.rules.column_fraction);
}

// Goes on from the checkpoint, if it has this stage.
// Returns the rounds that were done. The whole fit has `all_rounds`, of which other members did `earlier_rounds`.
int boost_for_rounds(Booster& booster, int rounds, int earlier_rounds, int all_rounds, const StageName& name,
                     Monitor& monitor) {
  int round = 0;
  Stage stage(name, [&](Snapshot& state) {
    state(round);
    booster.transfer(state, round);
  });
  while (round < rounds) {
    const int done = earlier_rounds + round;
    monitor.progress("Training", static_cast<double>(done) / all_rounds,
                     fmt::format("round {} of {}", done + 1, all_rounds));
    booster.add_round();
    ++round;
    name.after_round(done + 1);
    if (done + 1 < all_rounds && name.must_end()) break;
    stage.offer(round);
  }
  return round;
}

// Lists the inputs that some split reads, and makes the splits refer to that list instead of the matrix's features.
void collect_inputs(Forest& forest, const TrainingMatrix& matrix) {
  const auto input_of = [&](const Split& split) { return matrix.features()[split.input]->input; };
  std::set<Input> used;
  for (const Tree& tree : forest.trees) {
    for (const Split& split : tree.splits) used.insert(input_of(split));
  }
  forest.inputs.assign(used.begin(), used.end());
  std::map<Input, NumberScaling> scalings;
  for (const BinnedFeature* feature : matrix.features()) {
    if (!feature->scaling.is_identity()) scalings[feature->input] = feature->scaling;
  }
  for (const Input& input : forest.inputs) forest.scalings.push_back(scalings[input]);
  for (Tree& tree : forest.trees) {
    for (Split& split : tree.splits) {
      split.input = std::ranges::lower_bound(forest.inputs, input_of(split), std::less()) - forest.inputs.begin();
    }
  }
}

void drop_unused_encodings(Forest& forest) {
  std::vector<size_t> used_columns;
  for (const Input& input : forest.inputs) {
    if (input.kind == Input::Kind::TargetEncoded) used_columns.push_back(input.index);
  }
  forest.target_encoding.keep_only(used_columns);
}

// In revision 1, rows of weight 0 and validation rows had a say in the bins, l2 did not follow the weights, the
// target encoding ignored exposure, and nothing was rescaled. Every column's default value was 0, which gave the
// features another order, and saved trees name a feature by its place. Up to revision 2, validation tried other
// settings, and the target encoding had other pairs and keys. Revision 3 tried two kinds of trees.
uint32_t revision_for(const TreesOptions& options, const TrainingData& data) {
  if (!options.trees) return 4;
  if (data.has_target_encoding()) return 3;
  const bool has_weights = !options.weight.empty() || !options.class_weight.empty();
  const bool has_validation_file =
      options.validation_data || (!options.validate.empty() && !parse_double(options.validate));
  const bool has_other_features = data.needs_rescaling() || data.has_nonzero_default();
  return has_weights || has_validation_file || !options.offset.empty() || has_other_features ? 2 : 1;
}

// With small trees that learn fast unless the options say otherwise.
void validate_quickly(TrainingSetup& setup, TreesOptions options) {
  constexpr double kLearningRate = 0.1;
  constexpr int kLeaves = 12;
  TrainingData data(setup.set(), setup.frame().task, options, setup.context());
  if (!options.trees) {
    options.learning_rate = options.learning_rate.value_or(kLearningRate);
    options.max_leaves = options.max_leaves.value_or(kLeaves);
    options.min_leaf_rows = initial_min_leaf_rows(options, data.counted_rows().total());
  }
  choose_members(data, setup.set(), options, setup.frame(), setup.phase("validation"), setup.context());
}

void revise_features(TrainingSetup& setup, const TreesOptions& options) {
  // Only validation can tell whether days help, and the days of later rows are all new.
  const bool tries_days = !options.trees && setup.set().split.kind != RowSplit::Kind::ByTime;
  setup.revise_schema([&](Schema& schema, std::span<Features* const> features) {
    const bool has_forgotten = forget_lone_categories(schema, features, setup.context());
    if (tries_days) add_days(schema, features, setup.context());
    return has_forgotten || !schema.day_ranges().empty();
  });
}

void scale_tree(Tree& tree, double weight) {
  for (float& value : tree.values) value = static_cast<float>(weight * value);
  for (Split& split : tree.splits) split.gain = static_cast<float>(weight * split.gain);
}

// The final fit, on all rows. The members start from the same base scores, so their mean is one list of trees.
std::shared_ptr<const Forest> fit_forest(TrainingData& data, const std::vector<Member>& members, TrainingSetup& setup) {
  const RunContext& context = setup.context();
  const RowList rows = setup.set().weighted_rows();
  FittedMatrix fitted = data.matrix_for(rows);
  auto forest = std::make_shared<Forest>();
  int all_rounds = 0;
  for (const Member& member : members) all_rounds += member.settings.rounds;
  std::vector<std::vector<Tree>> trees_of_members;
  int rounds_done = 0;
  double total_weight = 0;
  for (const auto& [settings, weight] : members) {
    BoostingRules rules = settings.rules;
    rules.growth.monotone = fitted.monotone;
    Booster booster(*fitted.matrix, data.targets(), setup.frame().task, rows, rules, context);
    const StageName phase = setup.phase("fit");
    const StageName stage = members.size() == 1 ? phase : phase / fmt::format("member {}", trees_of_members.size());
    const int rounds = boost_for_rounds(booster, settings.rounds, rounds_done, all_rounds, stage, context.monitor);
    // A later member that was cut short would only pull the scores towards the base.
    if (rounds < settings.rounds && !trees_of_members.empty()) break;
    forest->base = booster.base();
    trees_of_members.push_back(booster.take_trees());
    rounds_done += rounds;
    total_weight += weight;
    if (setup.has_fit_ended_early()) break;
  }
  setup.frame().record.outcome.set("trees", rounds_done);
  for (size_t member = 0; member < trees_of_members.size(); ++member) {
    for (Tree& tree : trees_of_members[member]) {
      scale_tree(tree, members[member].weight / total_weight);
      forest->trees.push_back(std::move(tree));
    }
  }
  forest->target_encoding = std::move(fitted.target_encoding);
  collect_inputs(*forest, *fitted.matrix);
  drop_unused_encodings(*forest);
  forest->predictor = Predictor(*forest, setup.frame().schema.sparse_columns());
  return forest;
}

}  // namespace
}  // namespace trees

TreesModel train_trees(Dataset given_data, const TreesOptions& given, const RunContext& given_context) {
  const TreesOptions options = trees::checked_options(given, given_context.monitor);

  const TrainerNeeds needs{.missing_sparse_values = TrainingSet::MissingValues::Allowed,
                           .uses_softmax = true,
                           .tunes_settings = !options.trees,
                           .validate = [&](TrainingSetup& trial) { trees::validate_quickly(trial, options); },
                           .kept_columns = options.monotone};
  TrainingSetup setup(std::move(given_data), options, recorded_options(options), needs, given_context);
  const RunContext& context = setup.context();
  ModelFrame& frame = setup.frame();

  const auto* const start = dynamic_cast<const TreesModel*>(options.start_model.get());
  std::optional<trees::Continuation> continuation;
  if (start != nullptr) {
    continuation.emplace(*start, setup);
    const size_t earlier_rounds = start->forest().trees.size() / start->forest().outputs();
    frame.record.outcome.set("earlier_trees", static_cast<double>(earlier_rounds));
  } else {
    trees::revise_features(setup, options);
  }
  trees::TrainingData data(setup.set(), frame.task, options, context);
  const uint32_t revision = trees::revision_for(options, data);
  setup.begin({{"validation", revision}, {"fit", revision}});
  const std::vector<trees::Member> members =
      trees::choose_members(data, setup.set(), options, frame, setup.phase("validation"), context);
  trees::record_settings(frame.record.outcome, members[0].settings);
  if (options.custom_loss) frame.record.outcome.set("custom_loss", 1);

  std::shared_ptr<const trees::Forest> forest = trees::fit_forest(data, members, setup);
  if (continuation) forest = continuation->followed_by(*forest);
  if (forest->inputs.empty()) context.monitor.warn("no tree found a split, so the model is a constant");
  return setup.finish<TreesModel>(forest);
}

TreesModel train_trees(Dataset data, const TreesOptions& options, Monitor& monitor) {
  return train_trees(std::move(data), options, RunContext{.monitor = monitor});
}

}  // namespace sparseflow
