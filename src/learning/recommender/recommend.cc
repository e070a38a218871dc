// A model's lists: for an audience, for one history, and of similar items.

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/recommender/audience.h"
#include "learning/recommender/ranker.h"

namespace sparseflow::recommender {
namespace {

// Sets the flag of each of the items that the model knows, and says how many those are.
size_t mark_items(const RecommenderState& state, const std::vector<std::string>& ids, bool is_allowed,
                  std::vector<bool>& is_admitted, Monitor& monitor) {
  Tally unknown;
  for (const std::string& id : ids) {
    const std::optional<uint32_t> item = state.item_index.find(id);
    if (item) {
      is_admitted[*item] = is_allowed;
    } else {
      unknown.add(id);
    }
  }
  if (unknown.count > 0) {
    monitor.note(fmt::format("training did not have {}", unknown.phrase(is_allowed ? "allowed item" : "barred item")));
  }
  return ids.size() - unknown.count;
}

ItemFilter filter_for(const RecommenderState& state, const RecommendOptions& options, Monitor& monitor) {
  if (!options.allowed && options.barred.empty()) return ItemFilter(state.scorer);
  std::vector<bool> is_admitted(state.items.size(), !options.allowed);
  if (options.allowed) {
    const size_t known = mark_items(state, *options.allowed, true, is_admitted, monitor);
    if (known == 0 && !options.allowed->empty()) {
      refuse("training had none of the allowed items, such as {}. Its own are spelt like {}",
             quote(options.allowed->front()), quote(state.items.front()));
    }
  }
  mark_items(state, options.barred, false, is_admitted, monitor);
  return {state.scorer, std::move(is_admitted)};
}

// Notes the lists that are not all that was asked for.
class ListNotes {
 public:
  void add(const UserRecommendations& list, History history, size_t top) {
    if (history.empty()) {
      without_history_.add(list.user);
    } else if (!list.items.empty() && list.items.back().score == 0) {
      filled_.add(list.user);
    }
    if (list.items.size() < top) short_.add(list.user);
  }

  void tell(Monitor& monitor, size_t top) const {
    if (without_history_.count > 0) {
      monitor.note(fmt::format("listed the most popular items for {}, of whom no event with a known item is on record",
                               phrase_of(without_history_)));
    }
    if (filled_.count > 0) {
      monitor.note(fmt::format("popular items, with the score 0, fill up the list for {}", phrase_of(filled_)));
    }
    if (short_.count > 0) {
      monitor.note(fmt::format("fewer than {} left to recommend to {}", counted(top, "item is", "items are"),
                               phrase_of(short_)));
    }
  }

 private:
  // A lone history need not have an id.
  static std::string phrase_of(const Tally& users) { return users.first.empty() ? "this user" : users.phrase("user"); }

  Tally without_history_;
  Tally filled_;
  Tally short_;
};

void recommend_for(const RecommenderState& state, const AudienceHistories& audience, const RecommendOptions& options,
                   FunctionRef<void(std::span<UserRecommendations>)> take, const RunContext& context) {
  // Enough to keep many threads busy, and few enough to hold.
  constexpr size_t kEntriesPerBatch = 1 << 17;
  constexpr size_t kMinUsersPerBatch = 256;
  constexpr size_t kMaxUsersPerBatch = 1 << 13;
  if (options.top == 0) refuse_usage("the number of items to list must be at least 1");
  const ItemFilter filter = filter_for(state, options, context.monitor);
  const size_t batch_size = std::clamp(kEntriesPerBatch / options.top, kMinUsersPerBatch, kMaxUsersPerBatch);
  const std::span<const History> all = audience.histories();

  ListNotes notes;
  for (size_t first = 0; first < all.size(); first += batch_size) {
    context.monitor.progress("Recommending", static_cast<double>(first) / static_cast<double>(all.size()), "");
    const std::span<const History> histories = all.subspan(first, std::min(batch_size, all.size() - first));
    std::vector<UserRecommendations> lists(histories.size());
    const auto store = [&](size_t position, std::span<const ScoredItem> ranked) {
      UserRecommendations& list = lists[position];
      list.user = audience.users()[first + position];
      list.items.reserve(ranked.size());
      for (const ScoredItem& scored : ranked) list.items.push_back({.item = scored.item, .score = scored.score});
      if (options.explain) add_reasons(state.scorer, histories[position], list.items);
    };
    rank_items(state.scorer, filter, options.top, histories, context.pool, store);
    for (size_t position = 0; position < lists.size(); ++position) {
      notes.add(lists[position], histories[position], options.top);
    }
    take(lists);
  }
  notes.tell(context.monitor, options.top);
}

}  // namespace
}  // namespace sparseflow::recommender

namespace sparseflow {

Dataset RecommenderModel::read_events(const std::vector<std::string>& paths, const FileOptions& options,
                                      Monitor& monitor) const {
  return recommender::read_event_table(paths, options, columns(), recommender::LogUse::Later, {.monitor = monitor});
}

void RecommenderModel::recommend_in_batches(const Audience& audience, const RecommendOptions& options,
                                            const std::function<void(std::span<UserRecommendations>)>& take,
                                            Monitor& monitor) const {
  const RunContext context{.monitor = monitor};
  recommender::recommend_for(*state_, {*state_, audience, context}, options, take, context);
}

std::vector<UserRecommendations> RecommenderModel::recommend(const Audience& audience, const RecommendOptions& options,
                                                             Monitor& monitor) const {
  std::vector<UserRecommendations> all;
  const auto keep = [&](std::span<UserRecommendations> lists) { std::ranges::move(lists, std::back_inserter(all)); };
  recommend_in_batches(audience, options, keep, monitor);
  return all;
}

std::vector<Recommendation> RecommenderModel::recommend_to(const UserHistory& history, const RecommendOptions& options,
                                                           Monitor& monitor) const {
  std::vector<Recommendation> items;
  const auto keep = [&](std::span<UserRecommendations> lists) { items = std::move(lists.front().items); };
  recommender::recommend_for(*state_, {*state_, history, monitor}, options, keep, {.monitor = monitor});
  return items;
}

std::vector<Recommendation> RecommenderModel::similar(const std::vector<std::string>& items, size_t top) const {
  using namespace recommender;
  if (top == 0) refuse_usage("the number of items to list must be at least 1");
  const Scorer& scorer = state_->scorer;
  if (scorer.parts.empty()) refuse("this model only lists the most popular items, so it knows no similar ones");
  // All of one age, so that their order does not count.
  std::vector<Event> events;
  for (const std::string& id : items) {
    const std::optional<uint32_t> item = state_->item_index.find(id);
    if (!item) fail(Code::NotFound, "the model has no item {}", quote(id));
    events.push_back({.item = *item, .age = 0, .value = 1});
  }
  std::vector<Recommendation> found;
  const History history = events;
  rank_items(scorer, ItemFilter(scorer), top, {&history, 1}, ThreadPool(1),
             [&](size_t, std::span<const ScoredItem> list) {
               for (const ScoredItem& scored : list) {
                 if (scored.score > 0) found.push_back({.item = scored.item, .score = scored.score});
               }
             });
  return found;
}

}  // namespace sparseflow
