#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/execution/collective.h"
#include "sparseflow/data/dataset.h"

// Finds the classes of a label column, over the rows of all processes. Missing labels are left out.

namespace sparseflow {

inline constexpr size_t kMaxClasses = 100'000;

// Whether the label is likelier a quantity or an id.
bool are_too_many_classes(size_t classes, size_t rows);

// Empties the labels that --missing names, in a column of strings. One of a model's `classes` stays what it is.
void blank_missing_labels(Column& label, const std::vector<std::string>& missing,
                          const std::vector<std::string>& classes = {});

// How strings become classes. Except under AsListed, labels that differ only in letter case are one class.
enum class ClassOrder {
  Natural,      // by value if all are numbers, and otherwise by text, whatever its case
  ByCodePoint,  // as NumPy sorts strings
  AsListed,     // each of the column's `values` that some row has, in that order. For one process only
};

// For a column of strings. In the natural order, a label of booleans has two classes, however it spells them.
std::vector<std::string> text_classes(const Column& label, ClassOrder order, const Collective& collective);

// For a column of numbers: its values, ascending, or nothing if there are more than `max_count`.
std::optional<std::vector<double>> distinct_values(const Column& label, size_t max_count, const Collective& collective);
// Each value as the data first wrote it, such as "+1" or "1.0".
std::vector<std::string> spellings_of(const Column& label, const std::vector<double>& values,
                                      const Collective& collective);

}  // namespace sparseflow
