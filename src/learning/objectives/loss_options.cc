#include "learning/objectives/loss_options.h"

#include "base/execution/run_context.h"
#include "learning/objectives/constant.h"

namespace sparseflow {
namespace {

bool can_fit(LossTrainer trainer, const LossInfo& loss) {
  return trainer == LossTrainer::Trees ? loss.trees.has_value() : loss.linear.has_value();
}

std::string_view trainer_name(LossTrainer trainer) { return trainer == LossTrainer::Trees ? "trees" : "linear models"; }

// By the losses' numbers, and empty for those that the trainer cannot fit.
std::vector<std::string> loss_names_for(LossTrainer trainer) {
  std::vector<std::string> names = {std::string(loss_name(Loss::Auto))};
  for (const LossInfo* loss : all_losses()) {
    const auto number = static_cast<size_t>(loss->id);
    names.resize(std::max(names.size(), number + 1));
    if (can_fit(trainer, *loss)) names[number] = loss->name;
  }
  return names;
}

void refuse_loss_of_other_trainer(std::string_view name, LossTrainer trainer, std::string_view choices) {
  const LossTrainer other = trainer == LossTrainer::Trees ? LossTrainer::Linear : LossTrainer::Trees;
  for (const LossInfo* loss : all_losses()) {
    if (loss->name != name || can_fit(trainer, *loss)) continue;
    refuse_usage("{} cannot fit --loss {}, but {} can. For {} it must be one of {}", trainer_name(trainer), name,
                 trainer_name(other), trainer_name(trainer), choices);
  }
}

void refuse_unknown_parameters(const SupervisedOptions& options) {
  for (const auto& entry : options.loss_parameters) {
    const auto takes_it = [&](const LossInfo* loss) { return loss->parameter && loss->parameter->name == entry.first; };
    if (std::ranges::none_of(all_losses(), takes_it)) refuse_usage("no loss has the parameter {}", quote(entry.first));
  }
}

Option parameter_option(const LossInfo& loss, const LossParameter& parameter, SupervisedOptions& options) {
  std::optional<double>& value = options.loss_parameters[parameter.name];
  if (!value) value = parameter.default_value;
  OptionList declared;
  if (value && parameter.default_value) {
    declared.number(parameter.name, *value, parameter.range, parameter.help);
  } else {
    declared.number(parameter.name, value, parameter.range, parameter.help);
  }
  Option option = declared.all().front();
  option.check = [&loss, &parameter, &options, &value, check_range = option.check] {
    check_range();
    if (loss.is_for_ranking && *value != std::floor(*value))
      refuse_usage("--{} is {}, but must be a whole number", parameter.name, *value);
    if (value != parameter.default_value && options.loss != loss.id)
      refuse_usage("--{} needs --loss {}", parameter.name, loss.name);
  };
  return option;
}

}  // namespace

void declare_loss(OptionList& list, SupervisedOptions& options, LossTrainer trainer) {
  OptionList declared;
  declared.choice("loss", options.loss, loss_names_for(trainer),
                  "By default logistic for classes, and squared for other numbers");
  const Option& choice = declared.all().front();
  Option option = choice;
  option.set = [choice, trainer](const std::string& name) {
    refuse_loss_of_other_trainer(name, trainer, choice.value_name);
    choice.set(name);
  };
  option.check = [choice, trainer, &options] {
    refuse_loss_of_other_trainer(loss_name(options.loss), trainer, choice.value_name);
    choice.check();
    refuse_unknown_parameters(options);
  };
  list.add(std::move(option));
}

void declare_loss_parameters(OptionList& list, SupervisedOptions& options, LossTrainer trainer) {
  for (const LossInfo* loss : all_losses()) {
    if (!loss->parameter || !can_fit(trainer, *loss)) continue;
    Option option = parameter_option(*loss, *loss->parameter, options);
    // A model records only its own loss's parameter. But trees have always recorded --quantile, and the checksum in
    // their checkpoints covers it.
    option.is_recorded = options.loss == loss->id || (trainer == LossTrainer::Trees && option.name == "quantile");
    list.add(std::move(option));
  }
}

void set_loss_parameter(Task& task, const SupervisedOptions& options, const Targets& targets,
                        std::span<const uint32_t> rows, const RunContext& context) {
  const LossInfo& loss = task.loss();
  if (!loss.parameter) return;
  const auto given = options.loss_parameters.find(loss.parameter->name);
  std::optional<double> value = given != options.loss_parameters.end() ? given->second : std::nullopt;
  if (!value && !loss.parameter->default_value) {
    WeightedValues labels = pooled_labels(targets, rows, context);
    value = loss.parameter->choose_from(labels);
    context.monitor.note(fmt::format("--{} is {:.6g}, from the spread of the label", loss.parameter->name, *value));
  }
  task.objective = make_objective(loss.id, value);
}

}  // namespace sparseflow
