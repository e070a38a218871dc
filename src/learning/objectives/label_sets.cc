#include "learning/objectives/label_sets.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "base/core/dictionary.h"
#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/inference/tag_detection.h"
#include "learning/table/tags.h"

namespace sparseflow {
namespace {

bool is_cut_by(std::string_view cell, char mark) {
  return cell.find(mark) != std::string_view::npos && !is_written_as_list(cell);
}

// Null if there is none.
const std::string* find_cell_cut_by(const Column& label, char mark) {
  const auto* const found =
      std::ranges::find_if(label.values, [&](const std::string& cell) { return is_cut_by(cell, mark); });
  return found != label.values.end() ? found : nullptr;
}

bool has_bar_within_a_list(const Column& label) {
  return std::ranges::any_of(label.values, [](const std::string& cell) {
    return cell.find('|') != std::string::npos && is_written_as_list(cell);
  });
}

char given_separator(const std::string& text) {
  if (text == "space") return ' ';
  if (text == "tab") return '\t';
  if (text.size() != 1) refuse_usage("--label-separator is {}, but must be one character, or space", quote(text));
  return text[0];
}

// In the order in which the column lists them. That is the order of the rows, unless the caller made the column.
Column distinct_labels(const Column& cells, char separator, bool keeps_unused) {
  std::vector<uint8_t> is_used(cells.values.size(), keeps_unused ? 1 : 0);
  for (const uint32_t code : cells.codes) is_used[code] = 1;
  Dictionary labels;
  for (size_t code = 0; code < is_used.size(); ++code) {
    if (is_used[code] != 0) for_each_tag(cells.values[code], separator, [&](std::string_view tag) { labels.add(tag); });
  }
  std::vector<std::string> names;
  for (uint32_t number = 0; number < labels.size(); ++number) names.emplace_back(labels[number]);
  return Column::of_strings(cells.name, names, ColumnKind::Category);
}

}  // namespace

bool has_several_labels(const Dataset& data, const ColumnRoles& roles, const SupervisedOptions& options,
                        const RunContext& context) {
  const Column& label = data.columns[*roles.label];
  if (options.multi_label || !options.label_separator.empty()) return true;
  const bool may_be_classes = options.loss == Loss::Auto || find_loss(options.loss)->is_for_classes;
  if (!may_be_classes || !label.holds_strings() || roles.kinds[*roles.label] == ColumnKind::Category) return false;
  if (label.style.is_list) return true;

  const Collective& collective = context.collective;
  const bool is_libsvm = data.sparse && !data.origins.files.empty();
  if (is_libsvm && collective.any(find_cell_cut_by(label, ',') != nullptr)) {
    context.monitor.note(
        "the commas in LIBSVM's labels give a row several labels. To take each combination as one class, pass "
        "--categorical label");
    return true;
  }
  const bool looks_like_tags = find_tag_separator(label, collective).has_value();
  if (!looks_like_tags && !collective.any(find_cell_cut_by(label, '|') != nullptr)) return false;
  const size_t combinations = text_classes(label, ClassOrder::Natural, collective).size();
  if (looks_like_tags && are_too_many_classes(combinations, collective.total(data.rows()))) {
    context.monitor.note(
        fmt::format("the label {} looks like tags, and its {} values are too many for classes, so a row may have "
                    "several labels. To say so whatever the data, pass --multi-label",
                    quote(label.name), with_commas(combinations)));
    return true;
  }
  context.monitor.note(
      fmt::format("the label {} looks like tags, but each of its {} values is taken as one class. For several labels a "
                  "row, train a linear model with --multi-label",
                  quote(label.name), with_commas(combinations)));
  return false;
}

char find_label_separator(const Dataset& data, const Column& label, const ColumnOptions& options, Monitor& monitor) {
  // A mark that is in fewer cells than this share of the commonest one's is part of some label's name.
  constexpr double kMinShare = 0.1;
  constexpr std::array kMarks = {'|', ';', ','};
  if (!options.label_separator.empty()) return given_separator(options.label_separator);
  std::array<double, kMarks.size()> cells = {};
  for (const std::string& cell : label.values) {
    for (size_t mark = 0; mark < kMarks.size(); ++mark) cells[mark] += is_cut_by(cell, kMarks[mark]) ? 1 : 0;
  }
  const double most = std::ranges::max(cells);
  if (most == 0) {
    if (const std::string* const cell = find_cell_cut_by(label, ' ')) {
      monitor.note(fmt::format("{} is taken as one label. If spaces separate the labels, pass --label-separator space",
                               quote(*cell)));
    }
    if (has_bar_within_a_list(label)) return 0;
    return data.sparse && !data.origins.files.empty() ? ',' : '|';
  }
  const auto chosen = std::ranges::find_if(cells, [&](double count) { return count >= kMinShare * most; });
  const char separator = kMarks[chosen - cells.begin()];
  const std::string mark = quote(std::string(1, separator));
  if (*chosen < most) {
    const char commonest = kMarks[std::ranges::max_element(cells) - cells.begin()];
    monitor.warn(
        fmt::format("the labels of a row are cut at each {}, though more cells hold {}, as {} does. If that separates "
                    "labels too, write all cells one way. Otherwise pass --label-separator {}",
                    mark, quote(std::string(1, commonest)), quote(*find_cell_cut_by(label, commonest)), mark));
  } else if (std::ranges::count(cells, 0.0) + 1 < std::ssize(kMarks)) {
    monitor.note(fmt::format("the labels of a row are cut at each {}. For another mark, pass --label-separator", mark));
  }
  return separator;
}

Column as_label_cells(Column label, char separator, const MemoryBudget& memory) {
  if (!label.holds_strings()) label = converted_to_strings(label, memory);
  std::vector<std::string> cells(label.values.begin(), label.values.end());
  for (std::string& cell : cells) {
    bool has_label = false;
    for_each_tag(cell, separator, [&](std::string_view) { has_label = true; });
    if (!has_label) cell.clear();
  }
  return {.name = label.name, .kind = ColumnKind::Text, .codes = label.codes, .values = std::move(cells)};
}

Task multi_label_task(const Dataset& data, const Column& cells, char separator, Loss asked, ClassOrder order) {
  Task task;
  task.objective = make_objective(asked == Loss::Auto ? Loss::SmoothHinge : asked);
  task.is_multi_label = true;
  task.label_separator = separator;
  task.classes = text_classes(distinct_labels(cells, separator, order == ClassOrder::AsListed), order, Collective());
  if (task.classes.size() < 2) {
    refuse("{}: the column {} has {}. There must be two or more", data.origins.source(), quote(cells.name),
           task.classes.empty() ? "no label" : "only the label " + quote(task.classes[0]));
  }
  return task;
}

LabelSets label_sets_of(const Task& task, const Column& cells, const MemoryBudget& memory) {
  static_assert(LabelSets::kUnknown == CategoryFeature::kUnseen);
  const Categories known(task.classes);
  Buffer<uint64_t> offsets(cells.size() + 1, memory);
  Buffer<uint32_t> labels(memory);
  // An unknown label keeps its name, so that two of them count as two, and a repeated one as one.
  std::vector<std::pair<uint32_t, std::string>> own;
  for (size_t row = 0; row < cells.size(); ++row) {
    own.clear();
    for_each_tag(cells.values[cells.codes[row]], task.label_separator, [&](std::string_view tag) {
      const uint32_t number = known.find(tag);
      own.emplace_back(number, number == LabelSets::kUnknown ? tag : "");
    });
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    for (const auto& [number, name] : own) labels.push_back(number);
    offsets[row + 1] = labels.size();
  }
  return {std::move(offsets).share(), std::move(labels).share()};
}

std::string spell_labels(const Task& task, const Ranking& labels) {
  std::string cell;
  bool needs_list = task.label_separator == 0 && !labels.empty();
  for (const RankedClass& label : labels) {
    const std::string& name = task.classes[label.position];
    needs_list = needs_list || name.find(task.label_separator) != std::string::npos;
    if (!cell.empty()) cell += task.label_separator;
    cell += name;
  }
  if (!needs_list && !is_written_as_list(cell)) return cell;
  ListSpelling list;
  for (const RankedClass& label : labels) list.add(task.classes[label.position]);
  return std::move(list).finish();
}

}  // namespace sparseflow
