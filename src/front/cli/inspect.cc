// `sparseflow inspect`: a model's columns and options, and its coefficients or importances.

#include <fmt/format.h>

#include <cmath>

#include "base/core/text.h"
#include "front/cli/command.h"
#include "front/cli/describe.h"
#include "front/cli/saved_models.h"
#include "learning/recommender/state.h"
#include "learning/trainers/trainers.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/linear/linear.h"

namespace sparseflow::cli {
namespace {

struct InspectSettings {
  std::optional<int> top;
  std::string signature;
  LoadingFlags loading;
};

constexpr int kDefaultTop = 50;
// With more classes than fit the terminal side by side, a term shows only its largest value.
constexpr size_t kMaxClassColumns = 6;

size_t position_of_largest(const std::vector<double>& values) {
  return std::ranges::max_element(values, {}, [](double value) { return std::abs(value); }) - values.begin();
}

// All terms in their own order if they are few enough, and otherwise the largest first.
std::vector<Coefficient> top_coefficients(std::vector<Coefficient> terms, size_t max_terms) {
  if (terms.size() <= max_terms) return terms;
  const auto magnitude = [](const Coefficient& term) {
    return std::abs(term.values[position_of_largest(term.values)]);
  };
  std::ranges::partial_sort(terms, terms.begin() + static_cast<ptrdiff_t>(max_terms), std::greater(), magnitude);
  terms.resize(max_terms);
  return terms;
}

std::vector<std::string> coefficient_header(const std::vector<std::string>& classes) {
  if (classes.empty()) return {"term", "coefficient"};
  if (classes.size() == 2) return {"term", "towards " + classes[1]};
  if (classes.size() > kMaxClassColumns) return {"term", "largest"};
  std::vector<std::string> header = {"term"};
  header.insert(header.end(), classes.begin(), classes.end());
  return header;
}

std::vector<std::string> coefficient_row(const Coefficient& term, const std::vector<std::string>& classes) {
  if (term.values.size() > kMaxClassColumns) {
    const size_t largest = position_of_largest(term.values);
    return {term.name, short_number(term.values[largest]), "for " + classes[largest]};
  }
  std::vector<std::string> row = {term.name};
  for (const double value : term.values) row.push_back(short_number(value));
  return row;
}

std::string coefficient_table(const SupervisedModel& model, const Trainer& trainer, size_t max_terms) {
  std::vector<Coefficient> terms = trainer.coefficients(model);
  std::string title = "Coefficients";
  if (terms.size() > max_terms) {
    title += fmt::format(", the largest {} of {} (see --top)", max_terms, with_commas(terms.size()));
  }
  TableRows rows = {coefficient_header(model.classes())};
  rows.push_back(coefficient_row({.name = "(intercept)", .values = trainer.intercepts(model)}, model.classes()));
  for (const Coefficient& term : top_coefficients(std::move(terms), max_terms)) {
    rows.push_back(coefficient_row(term, model.classes()));
  }
  return fmt::format("\n{}:\n{}", title, format_table(rows));
}

std::string feature_table(const SupervisedModel& model, size_t max_features) {
  TableRows rows = {{"feature", "importance"}};
  for (const auto& [name, share] : top_importances(model, max_features)) rows.push_back({name, percentage(share)});
  return "\n" + format_table(rows);
}

std::vector<LabelTerms> commonest_labels(const SupervisedModel& model, size_t max_labels) {
  constexpr size_t kTermsOfLabel = 3;
  return dynamic_cast<const LinearModel&>(model).label_terms(max_labels, kTermsOfLabel);
}

std::string label_table(const SupervisedModel& model, size_t max_labels) {
  std::string title = "Labels";
  if (model.classes().size() > max_labels)
    title += fmt::format(", the commonest {} of {} (see --top)", max_labels, with_commas(model.classes().size()));
  TableRows rows = {{"label", "rows", "strongest terms"}};
  for (const auto& [label, share, terms] : commonest_labels(model, max_labels))
    rows.push_back({label, percentage(share), fmt::to_string(fmt::join(terms, ", "))});
  return fmt::format("\n{}:\n{}", title, format_table(rows, /*text_columns=*/3));
}

std::string supervised_details(const SupervisedModel& model, size_t top) {
  if (model.is_multi_label()) return label_table(model, top);
  const Trainer& trainer = trainer_of(model);
  if (trainer.coefficients != nullptr) return coefficient_table(model, trainer, top);
  // For a table, describe() has already listed the importances.
  return model.columns().empty() ? feature_table(model, top) : "";
}

// The most popular items, each with its number of users.
std::vector<std::pair<std::string, uint32_t>> popular_items(const RecommenderModel& model, size_t top) {
  const std::vector<uint32_t> users = recommender::popularity_of(model.state().histories);
  std::vector<std::pair<std::string, uint32_t>> items;
  for (size_t item = 0; item < std::min(top, users.size()); ++item)
    items.emplace_back(model.items()[item], users[item]);
  return items;
}

std::string inspect_as_text(const Model& model, size_t top) {
  std::string text = describe(model, top);
  const auto* supervised = dynamic_cast<const SupervisedModel*>(&model);
  if (supervised != nullptr) text += supervised_details(*supervised, top);
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(&model)) {
    TableRows rows = {{"item", "users"}};
    for (const auto& [item, users] : popular_items(*recommender, top)) rows.push_back({item, with_commas(users)});
    text += "\nThe most popular items:\n" + format_table(rows);
  }
  TableRows options;
  for (const auto& [name, value] : model.record().options) options.push_back({"--" + name, value});
  return text + "\nOptions:\n" + format_table(options, /*text_columns=*/2);
}

Json inspect_as_json(const Model& model, size_t top) {
  Json object = describe_as_json(model);
  const auto* supervised = dynamic_cast<const SupervisedModel*>(&model);
  if (supervised != nullptr) {
    Json importances = Json::array();
    for (const auto& [name, share] : top_importances(*supervised, top)) {
      importances.push_back({{"name", name}, {"share", share}});
    }
    object["importances"] = std::move(importances);
  }
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(&model)) {
    for (const auto& [item, users] : popular_items(*recommender, top)) {
      object["popular_items"].push_back({{"item", item}, {"users", users}});
    }
  }
  const Trainer& trainer = trainer_of(model);
  if (supervised != nullptr && supervised->is_multi_label()) {
    for (const auto& [label, share, terms] : commonest_labels(*supervised, top))
      object["labels"].push_back({{"label", label}, {"share", share}, {"terms", terms}});
  } else if (trainer.coefficients != nullptr) {
    Json terms = Json::array();
    for (const auto& [name, values] : top_coefficients(trainer.coefficients(model), top)) {
      terms.push_back({{"name", name}, {"values", values}});
    }
    object["intercepts"] = trainer.intercepts(model);
    object["coefficients"] = std::move(terms);
  }
  return object;
}

void run_inspect(Invocation& invocation, const InspectSettings& settings) {
  if (is_saved_model(invocation.model)) {
    inspect_saved_model(invocation, settings.loading, settings.signature);
    return;
  }
  const std::shared_ptr<Model> model = load_model(invocation.model);
  if (invocation.wants_json) {
    print_json(inspect_as_json(*model, settings.top.value_or(INT32_MAX)), invocation.terminal);
  } else {
    print(inspect_as_text(*model, settings.top.value_or(kDefaultTop)));
  }
}

}  // namespace

Command inspect_command() {
  Command command{.name = "inspect",
                  .summary = "Show a model's columns, options, and coefficients or importances",
                  .example = "sparseflow inspect houses.model --top 10"};
  const auto settings = std::make_shared<InspectSettings>();
  command.options.number("top", settings->top, Range::at_least(1),
                         "How many columns and coefficients to show. By default 50, and all with --json");
  command.options.text("signature", "NAME", settings->signature, "For a SavedModel: show only this one");
  settings->loading.declare(command.options);
  command.run = [settings](Invocation& invocation) { run_inspect(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
