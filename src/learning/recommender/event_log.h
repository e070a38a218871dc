#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/dictionary.h"
#include "base/execution/run_context.h"
#include "learning/recommender/histories.h"
#include "learning/recommender/order_range.h"
#include "sparseflow/recommender/recommender.h"

// From a table of events to histories. Training, recommending and evaluating all read a log through here.

namespace sparseflow::recommender {

// A log for training has all the columns that the options name. A later one may lack the order and the weight.
enum class LogUse { Training, Later };

Dataset read_event_table(const std::vector<std::string>& paths, const FileOptions& options, const EventColumns& columns,
                         LogUse use, const RunContext& context);

struct LoggedEvent {
  uint32_t item;
  float weight;
  double time;
};

// The table's rows by user, with repeats merged.
struct EventLog {
  std::span<LoggedEvent> of_user(size_t user) { return {events.data() + starts[user], lengths[user]}; }

  // Without the rows that lack a user or an item.
  uint64_t rows = 0;
  // Both are in the order of their first rows.
  Dictionary users;
  Dictionary items;
  // If not, each row has the weight 1.
  bool has_weights = false;
  std::optional<OrderRange> order;
  std::vector<uint64_t> starts;
  std::vector<uint32_t> lengths;
  Buffer<LoggedEvent> events;
};

EventLog group_events(const Dataset& table, const FileOptions& options, const EventColumns& columns, LogUse use,
                      const RunContext& context);

// From 0 to a limit that keeps sums within float32. NaN is not.
bool is_valid_weight(double weight);
inline constexpr std::string_view kValidWeights = "from 0 to 1e20";

// An item's events become one, with the sum of their weights and the latest time. Gives how many are left at the front.
size_t merge_repeats(std::span<LoggedEvent> events);

// Puts a user's merged events in order, and writes as many to `history`. Those of one moment are shuffled by `seed`, so
// that holding out the last favours no item.
void write_history(std::span<LoggedEvent> events, double typical_weight, uint64_t seed, Event* history);

// The same on every platform.
uint64_t hash_of_id(std::string_view id);

}  // namespace sparseflow::recommender
