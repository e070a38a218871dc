#include "learning/training/copied_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "learning/training/row_sample.h"

namespace sparseflow {
namespace {

// Calls visit(hash) for each value of a row. The hash also tells the features apart.
template <class Visit>
void for_each_value_hash(const Features& features, size_t row, Visit visit) {
  uint64_t feature = 0;
  const auto hash_of = [](uint64_t position, uint64_t bits) {
    constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    return mix_bits(bits + (position + 1) * kOddMultiplier);
  };
  for (const Array<double>& numbers : features.numbers) {
    visit(hash_of(feature, std::bit_cast<uint64_t>(numbers[row])));
    ++feature;
  }
  for (const CategoryFeature& category : features.categories) {
    visit(hash_of(feature, category.codes[row]));
    ++feature;
  }
  if (features.sparse.rows() == 0) return;
  const SparseRow entries = features.sparse.row(row);
  for (size_t i = 0; i < entries.size; ++i)
    visit(hash_of(feature + entries.indices[i], std::bit_cast<uint32_t>(entries.values[i])));
}

// A sampled held-out row, whose copies are looked for.
struct SoughtRow {
  uint64_t hash;
  double label;
  // The probability that another row has the same features, were the columns independent.
  double chance_of_match;
};

// How often a value occurs is counted over distinct rows, so that the copies do not make themselves look likely.
std::vector<SoughtRow> rows_to_seek(const Examples& examples, const Collective& collective) {
  constexpr size_t kMaxSoughtRows = 1000;
  const Features& features = examples.features;
  const RowList rows = sample_rows(examples.targets, affordable_rows(features, kMaxSoughtRows, collective), collective);
  std::unordered_set<uint64_t> distinct;
  std::unordered_map<uint64_t, double> rows_with_value;
  for (const uint32_t row : rows) {
    const bool is_new = distinct.insert(row_hash(features, row)).second;
    if (is_new) for_each_value_hash(features, row, [&](uint64_t hash) { ++rows_with_value[hash]; });
  }
  std::vector<SoughtRow> sought;
  for (const uint32_t row : rows) {
    double chance = 1;
    for_each_value_hash(features, row,
                        [&](uint64_t hash) { chance *= rows_with_value[hash] / static_cast<double>(distinct.size()); });
    sought.push_back(
        {.hash = row_hash(features, row), .label = examples.targets.labels[row], .chance_of_match = chance});
  }
  return collective.concatenate(std::move(sought));
}

// For each sought row, the training rows with its features: those with its label too, and all of them.
struct RowMatches {
  std::vector<int64_t> copies;
  std::vector<int64_t> same_features;
};

uint64_t with_label(uint64_t hash, double label) { return hash ^ mix_bits(std::bit_cast<uint64_t>(label) + 1); }

RowMatches find_matches(const std::vector<SoughtRow>& sought, const Examples& training, const RunContext& context) {
  constexpr size_t kBlockRows = 4096;
  // Under a row's hash, and under its hash with the label. Each worker has its own.
  using Counts = std::unordered_map<uint64_t, int64_t>;
  Counts zeros;
  for (const SoughtRow& row : sought) {
    zeros[row.hash] = 0;
    zeros[with_label(row.hash, row.label)] = 0;
  }
  std::vector<Counts> counts(context.pool.size(), zeros);
  const size_t rows = training.features.rows;
  context.pool.parallel_for((rows + kBlockRows - 1) / kBlockRows, [&](size_t block, int worker) {
    Counts& own = counts[worker];
    context.memory.note_jump();
    for (size_t row = block * kBlockRows; row < std::min(rows, (block + 1) * kBlockRows); ++row) {
      if (training.targets.weight(row) == 0) continue;
      const uint64_t hash = row_hash(training.features, row);
      const auto same_features = own.find(hash);
      if (same_features == own.end()) continue;
      ++same_features->second;
      const auto copy = own.find(with_label(hash, training.targets.labels[row]));
      if (copy != own.end()) ++copy->second;
    }
  });
  RowMatches matches{std::vector<int64_t>(sought.size()), std::vector<int64_t>(sought.size())};
  for (const Counts& own : counts) {
    for (size_t i = 0; i < sought.size(); ++i) {
      matches.copies[i] += own.at(with_label(sought[i].hash, sought[i].label));
      matches.same_features[i] += own.at(sought[i].hash);
    }
  }
  context.collective.sum(matches.copies);
  context.collective.sum(matches.same_features);
  return matches;
}

// Of the sought rows, or of those of one class.
struct CopyTally {
  double share() const { return copied / rows; }

  double rows = 0;
  double copied = 0;
  // Those whose features also come with another label.
  double contradicted = 0;
};

// Fewer rows give no share to speak of.
constexpr double kMinTalliedRows = 20;

// If the same features often come with different labels, they are separate observations of one thing, not copies.
bool are_separate_observations(const CopyTally& tally) {
  constexpr double kMinContradictedRows = 5;
  constexpr double kMinContradictedPerCopied = 0.25;
  return tally.contradicted >= std::max(kMinContradictedRows, kMinContradictedPerCopied * tally.copied);
}

// As "about 90% of the rows of the class "yes"", or empty if there are few copies.
std::string copied_share(const CopyTally& all, const std::map<size_t, CopyTally>& by_class, const Task& task) {
  // Real tables have some repeats, and so will the rows that the model is used on.
  constexpr double kMinShare = 1.0 / 3;
  constexpr double kMinShareOfClass = 0.5;
  if (all.rows < kMinTalliedRows || are_separate_observations(all)) return "";
  if (std::ranges::any_of(by_class, [](const auto& entry) { return are_separate_observations(entry.second); }))
    return "";
  if (all.share() >= kMinShare) return fmt::format("about {:.0f}% of the held-out rows", 100 * all.share());
  for (const auto& [number, tally] : by_class) {
    if (tally.rows < kMinTalliedRows || tally.share() < kMinShareOfClass) continue;
    return fmt::format("about {:.0f}% of the held-out rows of the class {}", 100 * tally.share(),
                       quote(task.classes[number]));
  }
  return "";
}

}  // namespace

uint64_t row_hash(const Features& features, size_t row) {
  uint64_t sum = 0;
  for_each_value_hash(features, row, [&](uint64_t hash) { sum += hash; });
  return sum;
}

void warn_of_copied_rows(const TrainingSet& set, const RunContext& context) {
  constexpr double kMaxMatchesByChance = 0.02;
  const std::vector<SoughtRow> sought =
      rows_to_seek(set.validation ? *set.validation : set.examples, context.collective);
  const RowMatches matches = find_matches(sought, set.examples, context);
  const auto training_rows = static_cast<double>(context.collective.total(set.examples.features.rows));
  // A row that was drawn from the training rows finds itself there.
  const int64_t own_match = set.validation ? 0 : 1;

  CopyTally all;
  std::map<size_t, CopyTally> by_class;
  for (size_t i = 0; i < sought.size(); ++i) {
    const bool is_distinctive = sought[i].chance_of_match * training_rows < kMaxMatchesByChance;
    const auto add_to = [&](CopyTally& tally) {
      ++tally.rows;
      if (!is_distinctive) return;
      if (matches.copies[i] > own_match) ++tally.copied;
      if (matches.same_features[i] > matches.copies[i]) ++tally.contradicted;
    };
    add_to(all);
    if (set.task.has_classes()) add_to(by_class[static_cast<size_t>(sought[i].label)]);
  }
  const std::string share = copied_share(all, by_class, set.task);
  if (share.empty()) return;
  const std::string_view advice = set.validation ? "Give --validate only rows that are not in the training data"
                                                 : "Keep one of each, and use --weight or --class-weight instead";
  context.monitor.warn(fmt::format(
      "{} have a copy among the training rows, so the score is too good and settings chosen by it overfit. {}", share,
      advice));
}

}  // namespace sparseflow
