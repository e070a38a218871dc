// A trained recommender's ids, and its part of the model file.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learning/recommender/state.h"

namespace sparseflow::recommender {
namespace {

// Training stays far below it, and with it no sum of a history overflows.
bool is_moderate(float value) { return std::abs(value) < 1e9F; }

// Whether they divide `size` entries into `rows` ranges.
bool are_valid_starts(const std::vector<uint64_t>& starts, size_t rows, size_t size) {
  return starts.size() == rows + 1 && starts.front() == 0 && starts.back() == size && std::ranges::is_sorted(starts);
}

void write_part(ByteWriter& writer, const Part& part) {
  writer.value(part.recency);
  writer.value(part.weight);
  writer.flag(part.factors != nullptr);
  if (part.factors) {
    writer.value(part.factors->confidence);
    writer.values(part.factors->rows);
  } else {
    writer.values(part.links->starts);
    writer.values(part.links->all);
  }
}

Links read_links(ByteReader& reader, size_t items) {
  Links links;
  links.starts = reader.values<uint64_t>();
  links.all = reader.values<Link, Buffer<Link>>();
  const auto is_valid = [&](const Link& link) { return link.target < items && is_moderate(link.weight); };
  reader.check(are_valid_starts(links.starts, items, links.all.size()) && std::ranges::all_of(links.all, is_valid),
               "its links do not fit its items");
  return links;
}

ItemFactors read_factors(ByteReader& reader, size_t items) {
  const auto confidence = reader.value<float>();
  Buffer<float> rows = reader.values<float, Buffer<float>>();
  const size_t width = rows.size() / items;
  reader.check(width > 0 && width % kFactorAlignment == 0 && width * items == rows.size(),
               "its vectors do not fit its items");
  reader.check(confidence > 0 && is_moderate(confidence) && std::ranges::all_of(rows, is_moderate),
               "a vector is out of range");
  return {std::move(rows), width, confidence};
}

Scorer read_scorer(ByteReader& reader, size_t items) {
  Scorer scorer;
  scorer.popular.resize(items);
  std::iota(scorer.popular.begin(), scorer.popular.end(), 0);
  const size_t count = reader.count();
  for (size_t number = 0; number < count; ++number) {
    Part part;
    part.recency = reader.value<float>();
    part.weight = reader.value<float>();
    reader.check(part.recency >= 0 && is_moderate(part.recency) && std::isfinite(part.weight),
                 "a method's settings are out of range");
    if (reader.flag()) {
      reader.check(scorer.factor_part() == nullptr, "it has two sets of vectors");
      part.factors = std::make_shared<ItemFactors>(read_factors(reader, items));
    } else {
      part.links = std::make_shared<Links>(read_links(reader, items));
    }
    scorer.parts.push_back(std::move(part));
  }
  return scorer;
}

Histories read_histories(ByteReader& reader, size_t users, size_t items) {
  Histories histories{.items = items};
  histories.starts = reader.values<uint64_t>();
  histories.events = reader.values<Event, Buffer<Event>>();
  const auto is_valid = [&](const Event& event) {
    return event.item < items && event.value >= 0 && is_moderate(event.value);
  };
  reader.check(are_valid_starts(histories.starts, users, histories.events.size()) &&
                   std::ranges::all_of(histories.events, is_valid),
               "its events do not fit its users and items");
  return histories;
}

}  // namespace
}  // namespace sparseflow::recommender

namespace sparseflow {

const TrainingRecord& RecommenderModel::record() const { return state_->record; }
const EventColumns& RecommenderModel::columns() const { return state_->columns; }
const std::vector<std::string>& RecommenderModel::users() const { return state_->users; }
const std::vector<std::string>& RecommenderModel::items() const { return state_->items; }
bool RecommenderModel::has_user(const std::string& user) const { return state_->user_index.find(user).has_value(); }
bool RecommenderModel::has_item(const std::string& item) const { return state_->item_index.find(item).has_value(); }

void RecommenderModel::write(ByteWriter& writer) const {
  const RecommenderState& state = *state_;
  write_record(writer, state.record);
  write_section(writer, "events", [&](ByteWriter& section) {
    section.text(state.columns.user);
    section.text(state.columns.item);
    section.text(state.columns.order);
    section.text(state.columns.weight);
    section.value(state.typical_weight);
    section.texts(state.users);
    section.texts(state.items);
    section.values(state.histories.starts);
    section.values(state.histories.events);
  });
  write_section(writer, "methods", [&](ByteWriter& section) {
    section.count(state.scorer.parts.size());
    for (const recommender::Part& part : state.scorer.parts) recommender::write_part(section, part);
  });
}

RecommenderModel read_recommender_model(ModelReader& file) {
  const auto state = std::make_shared<RecommenderState>();
  state->record = read_record(file);
  ByteReader& reader = file.section("events");
  state->columns.user = reader.text();
  state->columns.item = reader.text();
  state->columns.order = reader.text();
  state->columns.weight = reader.text();
  state->typical_weight = reader.value<double>();
  reader.check(state->typical_weight > 0 && std::isfinite(state->typical_weight), "its typical weight is out of range");
  state->users = reader.texts();
  state->items = reader.texts();
  state->user_index = Dictionary(state->users);
  state->item_index = Dictionary(state->items);
  reader.check(state->user_index.size() == state->users.size() && state->item_index.size() == state->items.size(),
               "an id is there twice");
  reader.check(!state->items.empty(), "it has no items");
  state->histories = recommender::read_histories(reader, state->users.size(), state->items.size());
  state->scorer = recommender::read_scorer(file.section("methods"), state->items.size());
  return RecommenderModel(state);
}

}  // namespace sparseflow
