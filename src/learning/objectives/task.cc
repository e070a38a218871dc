#include "learning/objectives/task.h"

#include "base/core/text.h"
#include "base/execution/run_context.h"
#include "learning/objectives/classes.h"
#include "learning/objectives/label_sets.h"
#include "learning/objectives/queries.h"
#include "learning/table/booleans.h"
#include "learning/table/names.h"

namespace sparseflow {
namespace {

// Without --loss, whole numbers are classes if there are at most this many. LIBSVM files number even many classes,
// where a table would name them.
constexpr size_t kMaxGuessedClassesOfTable = 20;
constexpr size_t kMaxGuessedClassesOfSparseRows = 1000;

constexpr std::string_view kMissingValueAdvice = "missing. Fill it in, or remove the row";
constexpr std::string_view kMissingLabelAdvice =
    "missing. Fill it in, or pass --skip-unlabelled to leave such rows out";

// The values of a label of numbers, if they look like classes.
std::vector<double> guess_class_values(const Dataset& data, const Column& label, const Collective& collective) {
  const size_t max_count = data.sparse ? kMaxGuessedClassesOfSparseRows : kMaxGuessedClassesOfTable;
  const std::vector<double> values = distinct_values(label, max_count, collective).value_or(std::vector<double>());
  const bool are_whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  return are_whole ? values : std::vector<double>();
}

std::vector<double> required_class_values(const Dataset& data, const Column& label, const Collective& collective) {
  const std::optional<std::vector<double>> values = distinct_values(label, kMaxClasses, collective);
  if (!values) {
    refuse("{}: the label {} has over {} values, too many for classes", data.origins.source(), quote(label.name),
           with_commas(kMaxClasses));
  }
  return *values;
}

// For the spellings that text_classes() cannot be sure of, and so keeps apart.
void warn_of_unmerged_booleans(const Column& label, const std::vector<std::string>& classes, Monitor& monitor) {
  const auto is_boolean = [](const std::string& name) { return read_boolean(name).has_value(); };
  if (classes.size() <= 2 || !std::ranges::all_of(classes, is_boolean)) return;
  // A label named "y" whose header is repeated has a warning of its own.
  if (classes.size() == 3 && std::ranges::find(classes, label.name) != classes.end()) return;
  monitor.warn(
      fmt::format("the label {} has {} classes, which all look like yes or no. If they are, spell them one way",
                  quote(label.name), classes.size()));
}

// Names the first label that is no number, or else the first label.
[[noreturn]] void refuse_categories(const Dataset& data, const Column& label, Loss asked,
                                    const Collective& collective) {
  const auto* const word =
      std::ranges::find_if(label.codes, [&](uint32_t code) { return !parse_double(label.values[code]); });
  const bool has_word = word != label.codes.end();
  const bool can_name_row = collective.any(has_word) ? has_word : label.size() > 0;
  if (!can_name_row) collective.barrier();  // waits for a process that can to end the job
  const size_t row = has_word ? word - label.codes.begin() : 0;
  refuse("{}: --loss {} needs numbers, but the label {} holds the category {}", data.origins.place(row),
         loss_name(asked), quote(label.name), quote(label.text(row)));
}

// Refuses the first value that is missing or not accepted. `role` is what the column is for.
template <class Accepts>
void check_values(const Dataset& data, const Column& column, std::string_view role, std::string_view rule,
                  Accepts accepts) {
  const auto* const wrong =
      std::ranges::find_if(column.numbers, [&](double value) { return std::isnan(value) || !accepts(value); });
  if (wrong == column.numbers.end()) return;
  const std::string_view advice = role == "label" ? kMissingLabelAdvice : kMissingValueAdvice;
  const std::string fault = std::isnan(*wrong) ? std::string(advice) : fmt::format("{}, but {}", *wrong, rule);
  refuse("{}: the {} {} is {}", data.origins.place(wrong - column.numbers.begin()), role, quote(column.name), fault);
}

constexpr double kNoClass = -1;

double class_number_of(double value, const std::vector<double>& class_values) {
  if (class_values.size() == 2) {
    // Without a branch, which shuffled labels would defeat: 1 for the second, 0 for the first, and else kNoClass.
    const int is_first = value == class_values[0] ? 1 : 0;
    const int is_second = value == class_values[1] ? 1 : 0;
    return 2 * is_second + is_first - 1;
  }
  const auto found = std::ranges::lower_bound(class_values, value);
  const bool is_class = found != class_values.end() && *found == value;
  return is_class ? static_cast<double>(found - class_values.begin()) : kNoClass;
}

std::shared_ptr<const Objective> read_objective(ByteReader& reader) {
  const auto loss = static_cast<Loss>(reader.value<uint8_t>());
  const auto parameter = reader.value<double>();
  reader.check(find_loss(loss) != nullptr, "its loss is none that this release knows");
  if (const LossInfo& info = *find_loss(loss); info.is_for_ranking)
    reader.check(parameter >= 1 && parameter <= info.parameter->range.max, "its NDCG's cutoff is out of range");
  return make_objective(loss, parameter);
}

}  // namespace

Task::Task(const Dataset& data, const Column& label, Loss asked, const RunContext& context, ClassOrder order)
    : decimal_mark(label.style.decimal_mark) {
  const Collective& collective = context.collective;
  if (label.kind == ColumnKind::Date) {
    refuse("{}: the label {} holds dates. To predict them as classes, pass --categorical {}", data.origins.source(),
           quote(label.name), label.name);
  }
  const bool is_guessed = asked == Loss::Auto;
  if (!is_guessed) objective = make_objective(asked);
  if (!is_guessed && !loss().is_for_classes) {
    if (label.holds_strings()) refuse_categories(data, label, asked, collective);
    return;
  }

  if (label.holds_strings()) {
    classes = text_classes(label, order, collective);
    warn_of_unmerged_booleans(label, classes, context.monitor);
  } else {
    class_values =
        is_guessed ? guess_class_values(data, label, collective) : required_class_values(data, label, collective);
    classes = spellings_of(label, class_values, collective);
  }
  if (is_guessed) objective = make_objective(has_classes() || label.holds_strings() ? Loss::Logistic : Loss::Squared);
  if (loss().is_for_classes) check_class_count(data, label, context);
  if (is_guessed && data.queries)
    context.monitor.note("the rows have queries, which this loss does not use. To rank them, pass --loss ranking");
  if (is_guessed && class_values.size() > 2) {
    context.monitor.note(
        fmt::format("the label's {} whole numbers are taken as classes. If they are a quantity, pass --loss squared or "
                    "--loss poisson",
                    classes.size()));
  }
}

void Task::check_class_count(const Dataset& data, const Column& label, const RunContext& context) const {
  const std::string source = data.origins.source();
  if (classes.empty()) refuse("{}: the label {} is missing", data.origins.place(0), quote(label.name));
  if (classes.size() == 1) {
    class_numbers(data, label, context);  // refuses a missing label, which is the likelier cause
    refuse("{}: the label {} has only one class, {}. There must be two or more", source, quote(label.name),
           quote(classes[0]));
  }
  const size_t rows = context.collective.total(data.rows());
  if (are_too_many_classes(classes.size(), rows)) {
    refuse("{}: the label {} has {} classes in {}. If it is a quantity, pass --loss squared", source, quote(label.name),
           with_commas(classes.size()), counted(rows, "row"));
  }
}

Task::Task(ByteReader& reader)
    : objective(read_objective(reader)),
      is_softmax(reader.flag()),
      classes(reader.texts()),
      class_values(reader.values<double>()),
      decimal_mark(reader.value<char>()),
      constant(reader.values<double>()) {
  const bool classes_suit_loss = loss().is_for_classes == has_classes() && classes.size() != 1;
  const bool values_suit_classes = class_values.empty() || class_values.size() == classes.size();
  const bool constant_suits_classes = constant.size() == std::max<size_t>(classes.size(), 1);
  reader.check(classes_suit_loss && values_suit_classes && constant_suits_classes, "its classes do not add up");
}

void Task::write(ByteWriter& writer) const {
  writer.value(loss().id);
  writer.value(objective->parameter());
  writer.flag(is_softmax);
  writer.texts(classes);
  writer.values(class_values);
  writer.value(decimal_mark);
  writer.values(constant);
}

Array<double> Task::class_numbers(const Dataset& data, const Column& label, const RunContext& context) const {
  Buffer<double> numbers(label.size(), context.memory);
  if (label.holds_strings()) {
    const Categories known(classes);
    size_t unseen = 0;
    std::ranges::transform(known.encode(label, unseen, context).codes, numbers.begin(),
                           [](uint32_t code) { return code == CategoryFeature::kUnseen ? kNoClass : code; });
  } else {
    std::ranges::transform(label.numbers, numbers.begin(),
                           [&](double value) { return class_number_of(value, class_values); });
  }
  const size_t wrong_row = std::ranges::find(numbers, kNoClass) - numbers.begin();
  if (wrong_row < numbers.size()) {
    const std::string text = label.text(wrong_row);
    const std::string fault =
        text.empty() ? std::string(kMissingLabelAdvice) : quote(text) + ", which is none of the model's classes";
    refuse("{}: the label {} is {}", data.origins.place(wrong_row), quote(label.name), fault);
  }
  return std::move(numbers).share();
}

ColumnKind Task::label_kind() const {
  if (is_multi_label) return ColumnKind::Text;  // the kind that may hold lists
  return has_classes() && class_values.empty() ? ColumnKind::Category : ColumnKind::Number;
}

CellStyle Task::label_style() const {
  return {.decimal_mark = decimal_mark, .is_boolean = is_ranking() || class_values == std::vector<double>{0, 1}};
}

Column Task::label_of(const Dataset& data, const Schema& schema, const RunContext& context) const {
  const size_t position = ColumnNames(data).at(schema.label, "for the label");
  Column label = schema.target_column(data, position, label_kind(), label_style(), context);
  blank_missing_labels(label, schema.file_options.missing, classes);
  return is_multi_label ? as_label_cells(label, label_separator, context.memory) : label;
}

Targets Task::targets_of(const Dataset& data, const Schema& schema, const RunContext& context) const {
  const ColumnNames names(data);
  const Column label = label_of(data, schema, context);
  Targets targets;
  if (is_multi_label) {
    targets.labels = Buffer<double>(label.size(), context.memory).share();
    targets.label_sets = label_sets_of(*this, label, context.memory);
  } else {
    targets.labels = has_classes() ? class_numbers(data, label, context) : label.numbers;
  }
  targets.offsets = schema.offsets_of(data, context);
  if (!has_classes()) {
    check_values(data, label, "label", fmt::format("--loss {} {}", loss().name, loss().label_rule),
                 [&](double value) { return objective->accepts_label(value); });
  }
  if (const std::optional<size_t> found = names.find(schema.weight)) {
    const Column weight = schema.target_column(data, *found, ColumnKind::Number, {}, context);
    check_values(data, weight, "weight", "must not be negative", [](double value) { return value >= 0; });
    targets.weights = weight.numbers;
  }
  if (is_ranking()) targets.queries = query_ids_of(data, schema, context);
  return targets;
}

}  // namespace sparseflow
