#include "learning/recommender/event_log.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/features/dataset_checks.h"
#include "learning/formats/numbers.h"
#include "learning/inference/column_kind.h"
#include "learning/inference/read.h"
#include "learning/table/names.h"

namespace sparseflow::recommender {
namespace {

// Ends the sentence "there is no column X ...".
std::string purpose_of(std::string_view role, LogUse use) {
  return use == LogUse::Training ? fmt::format("for --{}", role) : fmt::format("for the {}, as in training", role);
}

// Empties the ids that mean none: the options' words, and where all others are numbers also NULL and its like.
void blank_missing_ids(Column& ids, const FileOptions& options) {
  const std::vector<std::string> words = possible_entries(options.missing);
  const auto is_usual_word = [](const std::string& id) { return is_missing_word(id, {}) || may_mean_missing(id); };
  const auto is_given_word = [&](const std::string& id) { return std::ranges::count(words, id) > 0; };
  const auto is_word = [&](const std::string& id) { return is_usual_word(id) || is_given_word(id); };
  if (std::ranges::none_of(ids.values, [&](const std::string& id) { return !id.empty() && is_word(id); })) return;
  const bool holds_numbers =
      !std::ranges::all_of(ids.values, is_word) &&
      std::ranges::all_of(ids.values, [&](const std::string& id) { return is_word(id) || parse_double(id); });
  std::vector<std::string> values(ids.values.begin(), ids.values.end());
  for (std::string& id : values) {
    if (holds_numbers ? is_word(id) : is_given_word(id)) id.clear();
  }
  ids.values = std::move(values);
}

// Among other words it may be a name, such as Namibia's code.
void warn_of_ids_like_gaps(const Column& ids, Monitor& monitor) {
  const auto found =
      std::ranges::find_if(ids.values, [](const std::string& id) { return !id.empty() && is_missing_word(id, {}); });
  if (found == ids.values.end()) return;
  monitor.warn(fmt::format("{} in column {} is taken for an id. If it means none, pass --missing {}", quote(*found),
                           quote(ids.name), quote(*found)));
}

// The table's columns in their roles, each converted to the kind that the role needs.
class EventTable {
 public:
  EventTable(const Dataset& table, const FileOptions& options, const EventColumns& columns, LogUse use,
             const RunContext& context)
      : table_(table), names_(table), use_(use), inference_{options, table.origins, context} {
    inference_.is_for_ordering = true;
    users = required_column(columns.user, "user", ColumnKind::Category);
    items = required_column(columns.item, "item", ColumnKind::Category);
    if (users.name == items.name) refuse_usage("--user and --item are both the column {}", quote(users.name));
    for (Column* const ids : {&users, &items}) {
      blank_missing_ids(*ids, options);
      if (use == LogUse::Training) warn_of_ids_like_gaps(*ids, context.monitor);
    }
    order_ = optional_column(columns.order, "order", ColumnKind::Strings);
    weights_ = optional_column(columns.weight, "weight", ColumnKind::Number);
    if (order_ && order_->holds_strings()) refuse_order_of_words();
    // Events in different zones are ordered by instant.
    if (order_) order_ = converted_to_utc(std::move(*order_), context.memory);
    if (order_) warn_of_dates_as_numbers(*order_, context.monitor);
    follows_rows_ = !columns.order.empty() && !order_;
  }

  bool has_weights() const { return weights_.has_value(); }
  std::optional<OrderRange> order_range() const { return order_ ? OrderRange::of(*order_) : std::nullopt; }

  double time(size_t row) const {
    if (!order_) return follows_rows_ ? static_cast<double>(row) : 0;
    const double time = order_->numbers[row];
    if (std::isnan(time)) {
      refuse("{}: the order {} is missing. Fill it in, or leave the row out", table_.origins.place(row),
             quote(order_->name));
    }
    return time;
  }

  float weight(size_t row) const {
    if (!weights_) return 1;
    const double weight = weights_->numbers[row];
    if (!is_valid_weight(weight)) {
      refuse("{}: the weight {} is {}, but must be {}. Give 0 to an event that shows no liking",
             table_.origins.place(row), quote(weights_->name), std::isnan(weight) ? "missing" : weights_->text(row),
             kValidWeights);
    }
    return static_cast<float>(weight);
  }

  Column users;
  Column items;

 private:
  Column required_column(const std::string& name, std::string_view role, ColumnKind kind) const {
    Column column = table_.columns[names_.at(name, purpose_of(role, use_))];
    infer_kind(column, kind, inference_);
    return column;
  }

  std::optional<Column> optional_column(const std::string& name, std::string_view role, ColumnKind kind) const {
    if (name.empty() || (use_ == LogUse::Later && !names_.find(name))) return std::nullopt;
    Column column = required_column(name, role, kind);
    if (column.name == users.name || column.name == items.name) {
      refuse_usage("the column {} cannot be both an id and the {}", quote(column.name), role);
    }
    return column;
  }

  [[noreturn]] void refuse_order_of_words() const {
    std::optional<size_t> first_number;
    for (size_t row = 0; row < order_->size(); ++row) {
      const std::string cell = order_->text(row);
      if (parse_double(cell)) {
        first_number = first_number.value_or(row);
      } else if (!cell.empty() && !read_cell({.kind = ColumnKind::Date}, cell)) {
        refuse("{}: the order {} must hold numbers or dates, but here is {}. For dates, --date-format may help",
               table_.origins.place(row), quote(order_->name), quote(cell));
      }
    }
    const size_t row = first_number.value_or(0);
    refuse("{}: the order {} mixes dates and numbers, or ways of writing them. Here is {}. Write all in one way",
           table_.origins.place(row), quote(order_->name), quote(order_->text(row)));
  }

  const Dataset& table_;
  const ColumnNames names_;
  const LogUse use_;
  InferenceContext inference_;
  std::optional<Column> order_;
  std::optional<Column> weights_;
  // The model knows an order that this table lacks.
  bool follows_rows_ = false;
};

// A column's values may repeat or be unused, so its ids are numbered afresh as they are met.
class IdNumbers {
 public:
  IdNumbers(const Column& column, Dictionary& ids)
      : column_(column), ids_(ids), number_of_code_(column.values.size(), kNotMet) {
    for (size_t code = 0; code < column.values.size(); ++code) {
      if (column.values[code].empty()) number_of_code_[code] = kMissing;
    }
  }

  bool is_missing(size_t row) const { return number_of_code_[column_.codes[row]] == kMissing; }
  uint32_t of_row(size_t row) {
    const uint32_t code = column_.codes[row];
    if (number_of_code_[code] == kNotMet) number_of_code_[code] = ids_.add(column_.values[code]);
    return number_of_code_[code];
  }

 private:
  static constexpr uint32_t kNotMet = UINT32_MAX;
  static constexpr uint32_t kMissing = UINT32_MAX - 1;

  const Column& column_;
  Dictionary& ids_;
  std::vector<uint32_t> number_of_code_;
};

double mean_last_time(EventLog& log) {
  double mean = 0;
  for (size_t user = 0; user < log.users.size(); ++user) {
    const double last = std::ranges::max(log.of_user(user), {}, &LoggedEvent::time).time;
    mean += std::clamp(last, log.order->first, log.order->last) / log.users.size();
  }
  return mean;
}

}  // namespace

Dataset read_event_table(const std::vector<std::string>& paths, const FileOptions& options, const EventColumns& columns,
                         LogUse use, const RunContext& context) {
  ReadPlan plan{.is_for_ordering = true, .skips_other_columns = true};
  const auto want = [&](const std::string& name, ColumnKind kind, std::string purpose) {
    if (!name.empty()) plan.wanted.push_back({.name = name, .kind = kind, .purpose = std::move(purpose)});
  };
  const bool needs_all = use == LogUse::Training;
  want(columns.order, ColumnKind::Strings, needs_all ? purpose_of("order", use) : "");
  want(columns.weight, ColumnKind::Number, needs_all ? purpose_of("weight", use) : "");
  want(columns.user, ColumnKind::Category, purpose_of("user", use));
  want(columns.item, ColumnKind::Category, purpose_of("item", use));
  if (options.format == FileFormat::Libsvm) refuse_usage("a recommender reads a table of events, not LIBSVM");
  Dataset table = read_dataset(paths, {options}, context, plan);
  // The options say how its ids and dates are written, and do not go with the table.
  const ColumnNames names(table);
  for (const std::string& name : {columns.user, columns.item})
    blank_missing_ids(table.columns[*names.find(name)], options);
  const std::optional<size_t> order = names.find(columns.order);
  if (order) {
    infer_kind(table.columns[*order], ColumnKind::Strings,
               {.options = options, .origins = table.origins, .run = context, .is_for_ordering = true});
  }
  return table;
}

EventLog group_events(const Dataset& table, const FileOptions& options, const EventColumns& columns, LogUse use,
                      const RunContext& context) {
  check_dataset(table);
  if (table.sparse) refuse("a recommender needs a table with a row for each event, not sparse rows");
  if (table.rows() >= UINT32_MAX) refuse("a recommender takes fewer than {} events", with_commas(UINT32_MAX));
  const EventTable events(table, options, columns, use, context);
  EventLog log{.has_weights = events.has_weights(), .order = events.order_range()};
  IdNumbers users(events.users, log.users);
  IdNumbers items(events.items, log.items);
  const auto is_whole = [&](size_t row) { return !users.is_missing(row) && !items.is_missing(row); };

  std::optional<size_t> first_left_out;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (!is_whole(row)) {
      first_left_out = first_left_out.value_or(row);
      continue;
    }
    const uint32_t user = users.of_row(row);
    if (user == log.lengths.size()) log.lengths.push_back(0);
    ++log.lengths[user];
    ++log.rows;
  }
  if (first_left_out) {
    context.monitor.note(fmt::format("left out {} without a user or an item, the first at {}",
                                     counted(table.rows() - log.rows, "row"), table.origins.place(*first_left_out)));
  }

  log.starts.resize(log.lengths.size());
  std::exclusive_scan(log.lengths.begin(), log.lengths.end(), log.starts.begin(), uint64_t{0});
  log.events.resize(log.rows);
  std::vector<uint64_t> next = log.starts;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (is_whole(row))
      log.events[next[users.of_row(row)]++] = {items.of_row(row), events.weight(row), events.time(row)};
  }
  constexpr size_t kUsersPerTask = 128;
  context.pool.parallel_blocks(log.users.size(), kUsersPerTask, [&](size_t begin, size_t end) {
    for (size_t user = begin; user < end; ++user) log.lengths[user] = merge_repeats(log.of_user(user));
  });
  if (log.order) log.order->mean_last = mean_last_time(log);
  return log;
}

bool is_valid_weight(double weight) { return weight >= 0 && weight <= 1e20; }

size_t merge_repeats(std::span<LoggedEvent> events) {
  std::ranges::sort(events, {}, &LoggedEvent::item);
  size_t kept = 0;
  for (size_t next = 0; next < events.size();) {
    LoggedEvent merged = events[next];
    double total_weight = 0;
    for (; next < events.size() && events[next].item == merged.item; ++next) {
      total_weight += events[next].weight;
      merged.time = std::max(merged.time, events[next].time);
    }
    merged.weight = static_cast<float>(total_weight);
    events[kept++] = merged;
  }
  return kept;
}

void write_history(std::span<LoggedEvent> events, double typical_weight, uint64_t seed, Event* history) {
  std::ranges::sort(events, [seed](const LoggedEvent& a, const LoggedEvent& b) {
    return a.time != b.time ? a.time < b.time : mix_bits(seed ^ a.item) < mix_bits(seed ^ b.item);
  });
  uint32_t age = 0;
  for (size_t later = 0; later < events.size(); ++later) {
    const size_t position = events.size() - 1 - later;
    const LoggedEvent& event = events[position];
    if (later > 0 && event.time != events[position + 1].time) age = later;
    // The hundredth play of a song says less than the second.
    const auto value = static_cast<float>(std::log2(1 + event.weight / typical_weight));
    history[position] = {.item = event.item, .age = age, .value = value};
  }
}

uint64_t hash_of_id(std::string_view id) {
  uint64_t hash = id.size();
  for (const unsigned char byte : id) hash = mix_bits(hash + byte);
  return hash;
}

}  // namespace sparseflow::recommender
