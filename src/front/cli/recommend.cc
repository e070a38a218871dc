// `sparseflow recommend`: a recommender's lists as a table.

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/core/text.h"
#include "front/cli/command.h"
#include "front/cli/json.h"
#include "front/cli/output_paths.h"
#include "front/cli/saved_models.h"
#include "front/cli/table_writer.h"
#include "learning/recommender/item_list.h"
#include "learning/table/names.h"
#include "learning/trainers/trainers.h"
#include "learning/training/declared_options.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/recommender/recommender.h"

namespace sparseflow::cli {
namespace {

struct RecommendSettings : FileOptions {
  int top = 10;
  std::vector<std::string> users;
  bool has_new_users = false;
  std::vector<std::string> allowed;
  std::string allowed_file;
  std::vector<std::string> barred;
  std::string barred_file;
  bool explain = false;
  bool raw_text = false;
};

void check_recommend_output(const Invocation& invocation, const RecommendSettings& settings) {
  const bool uses_standard_output = invocation.output.empty() || invocation.output == "-";
  if (invocation.wants_json && uses_standard_output) refuse_usage("with --json, the lists need a file. Pass -o FILE");
  CommandFiles files{.inputs = invocation.operands,
                     .outputs = {uses_standard_output ? "/dev/stdout" : invocation.output}};
  files.inputs.insert(files.inputs.end(), {invocation.model, settings.allowed_file, settings.barred_file});
  check_outputs(files);
}

std::shared_ptr<const RecommenderModel> load_recommender(const std::string& path) {
  if (is_saved_model(path)) refuse_usage("{} is a SavedModel, not a recommender. Try: sparseflow predict", path);
  const std::shared_ptr<const Model> model = load_model(path);
  auto recommender = std::dynamic_pointer_cast<const RecommenderModel>(model);
  if (!recommender) {
    refuse_usage("{} is a model of the kind {}. To recommend, make one with: sparseflow train recommender", path,
                 trainer_of(*model).name);
  }
  return recommender;
}

// Those of a flag and of its file.
std::vector<std::string> listed_items(const RecommenderModel& model, const std::vector<std::string>& entries,
                                      const std::string& path, const FileOptions& options, Monitor& monitor) {
  std::vector<std::string> items = split_entries(entries, [&](const std::string& id) { return model.has_item(id); });
  if (!path.empty()) {
    std::ranges::move(recommender::read_item_list(path, model, options.encoding, monitor), std::back_inserter(items));
  }
  return items;
}

RecommendOptions recommend_options(const RecommenderModel& model, const RecommendSettings& settings, Monitor& monitor) {
  RecommendOptions options{.top = static_cast<size_t>(settings.top), .explain = settings.explain};
  if (!settings.allowed.empty() || !settings.allowed_file.empty()) {
    options.allowed = listed_items(model, settings.allowed, settings.allowed_file, settings, monitor);
  }
  options.barred = listed_items(model, settings.barred, settings.barred_file, settings, monitor);
  return options;
}

Audience audience_of(Invocation& invocation, const RecommenderModel& model, const RecommendSettings& settings) {
  Audience audience{.is_new = settings.has_new_users};
  if (!settings.users.empty()) {
    audience.users = split_entries(settings.users, [&](const std::string& id) { return model.has_user(id); });
    if (audience.users->empty()) refuse_usage("--user names no user");
  }
  if (!invocation.operands.empty()) {
    audience.events = model.read_events(invocation.operands, settings, invocation.terminal);
  }
  return audience;
}

OutputColumn user_column(const RecommenderModel& model, const Audience& audience) {
  if (audience.users) return OutputColumn::of_labels("user", *audience.users);
  if (!audience.events) return OutputColumn::of_labels("user", model.users());
  const size_t position = ColumnNames(*audience.events).at(model.columns().user, "for the user");
  const Array<std::string>& cells = audience.events->columns[position].values;
  std::vector<std::string> ids(cells.begin(), cells.end());
  std::erase(ids, "");
  return OutputColumn::of_labels("user", ids);
}

std::vector<OutputColumn> list_columns(const RecommenderModel& model, const Audience& audience, bool explains) {
  const OutputColumn item = OutputColumn::of_labels("item", model.items());
  std::vector<OutputColumn> columns = {user_column(model, audience), OutputColumn::of_integers("rank"), item,
                                       OutputColumn::of_numbers("score")};
  for (size_t reason = 1; explains && reason <= Recommendation::kMaxReasons; ++reason) {
    columns.push_back({fmt::format("because_{}", reason), item.type});
  }
  return columns;
}

// Gives the number of rows.
size_t write_lists(TableWriter& writer, const RecommenderModel& model, std::span<const UserRecommendations> lists,
                   bool explains) {
  std::vector<std::pair<const UserRecommendations*, size_t>> rows;
  for (const UserRecommendations& list : lists) {
    for (size_t rank = 0; rank < list.items.size(); ++rank) rows.emplace_back(&list, rank);
  }
  const std::vector<std::string>& items = model.items();
  writer.write_rows(rows.size(), [&](size_t row, RowFields& fields) {
    const auto [list, rank] = rows[row];
    const Recommendation& recommendation = list->items[rank];
    fields.add(list->user);
    fields.add(std::to_string(rank + 1));
    fields.add(items[recommendation.item]);
    fields.add(recommendation.score);
    if (!explains) return;
    for (const Reason& reason : recommendation.reasons) fields.add(items[reason.item]);
    for (size_t empty = recommendation.reasons.size(); empty < Recommendation::kMaxReasons; ++empty) fields.add("");
  });
  return rows.size();
}

void run_recommend(Invocation& invocation, const RecommendSettings& settings) {
  check_recommend_output(invocation, settings);
  Stopwatch watch;
  const std::shared_ptr<const RecommenderModel> model = load_recommender(invocation.model);
  const RecommendOptions options = recommend_options(*model, settings, invocation.terminal);
  const Audience audience = audience_of(invocation, *model, settings);
  const double read_seconds = watch.lap();

  TableWriter writer(invocation.output, /*guards_formulas=*/!settings.raw_text);
  const std::vector<OutputColumn> columns = list_columns(*model, audience, settings.explain);
  size_t users = 0;
  size_t rows = 0;
  // The header waits for the first lists, so that a refusal leaves standard output empty.
  const auto take = [&](std::span<UserRecommendations> lists) {
    writer.write_header(columns);
    users += lists.size();
    rows += write_lists(writer, *model, lists, settings.explain);
  };
  model->recommend_in_batches(audience, options, take, invocation.terminal);
  writer.write_header(columns);
  writer.finish();
  Terminal::clear_bar();
  keep_summary_out_of({invocation.output});
  if (invocation.wants_json) {
    const Json seconds = {{"read", read_seconds}, {"recommend", watch.lap()}};
    print_json({{"users", users}, {"rows", rows}, {"seconds", seconds}}, invocation.terminal);
  }
}

}  // namespace

Command recommend_command() {
  Command command{.name = "recommend",
                  .summary = "Write each user's best new items as CSV",
                  .example = "sparseflow recommend shop.model --top 5 --allow-file in_stock.csv -o offers.csv",
                  .operand_name = "EVENTS",
                  .operand_help = "Files of events, whose users may be new. Without them, training's users",
                  .needs_operands = false,
                  .output = Command::Output::Optional,
                  .output_help = kOutputTableHelp};
  const auto settings = std::make_shared<RecommendSettings>();
  OptionList& list = command.options;
  list.number("top", settings->top, Range::at_least(1), "How many items to list for each user");
  list.list("user", "IDS", settings->users, "Only for these users");
  list.flag("new-users", settings->has_new_users, "Use only the files' events, even for an id that training had");
  list.list("allow", "IDS", settings->allowed, "Recommend only these items");
  list.text("allow-file", "FILE", settings->allowed_file, "The same, from a line each or from a table's item column");
  list.list("bar", "IDS", settings->barred, "Never recommend these items");
  list.text("bar-file", "FILE", settings->barred_file, "The same, from a line each or from a table's item column");
  list.flag("explain", settings->explain, "Add the three past items that add the most to each score");
  list.flag("raw-text", settings->raw_text, "Write ids as they are, even if a spreadsheet would run them as formulas");
  declare_options(list, *settings);
  command.run = [settings](Invocation& invocation) { run_recommend(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
