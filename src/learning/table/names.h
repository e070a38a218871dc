#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/dictionary.h"
#include "base/core/function_ref.h"
#include "sparseflow/data/read.h"

// Finding columns by the names that a user gives, and the roles that the options give them.

namespace sparseflow {

// The label is the first column of these that a table has, unless the options name another.
inline constexpr std::array<std::string_view, 4> kUsualLabelNames = {"label", "target", "class", "y"};

// The name of the queries that a LIBSVM file gives its rows.
inline constexpr const char* kLibsvmQuery = "qid";

// Finds columns by name: exactly, or else whatever the letter case, where that leaves one.
class ColumnNames {
 public:
  // A repeated name is an Error. Empty ones are never found.
  ColumnNames(std::vector<std::string> names, std::string source);
  explicit ColumnNames(const Dataset& data);

  std::optional<size_t> find(std::string_view name) const;
  // `purpose` ends the sentence "there is no column X ...".
  size_t at(std::string_view name, std::string_view purpose) const;
  // Each entry is a name, or several with commas between.
  std::vector<size_t> all_of(const std::vector<std::string>& entries, std::string_view purpose) const;
  // As "a, b, c", shortened if there are many.
  std::string listing() const;

  size_t size() const { return names_.size(); }
  const std::string& operator[](size_t position) const { return names_[position]; }
  const std::vector<std::string>& all() const { return names_; }
  const std::string& source() const { return source_; }

 private:
  // From a key to the position of the one column that has it.
  struct Index {
    static constexpr size_t kAmbiguous = SIZE_MAX;
    // Says whether the key is new.
    bool add(std::string_view key, size_t position);
    std::optional<size_t> find(std::string_view key) const;

    Dictionary keys;
    std::vector<size_t> positions;  // by the code of the key
  };

  std::vector<std::string> names_;
  std::string source_;
  Index exact_;
  mutable std::optional<Index> folded_;  // ignores letter case; made on first use
};

// What the options make of each column.
struct ColumnRoles {
  ColumnRoles(const ColumnNames& names, const ColumnOptions& options);

  bool is_feature(size_t column) const {
    return !is_ignored[column] && column != label && column != weight && column != offset;
  }

  std::optional<size_t> label;
  std::optional<size_t> weight;
  std::optional<size_t> offset;
  // The time or the group that validation goes by. It may be a feature too, and is read even if it is ignored.
  std::optional<size_t> split;
  // A ranker's queries. The column is ignored, as it is no feature, but it is read.
  std::optional<size_t> query;
  std::vector<bool> is_ignored;
  std::vector<ColumnKind> kinds;  // Strings where the options do not say

 private:
  void find_label_by_usual_name(const ColumnNames& names);
  void find_split(const ColumnNames& names, const ColumnOptions& options);
  void find_query(const ColumnNames& names, const ColumnOptions& options);
  void set_kinds(const ColumnNames& names, const ColumnOptions& options);
};

// Every column name that the options mention.
std::vector<std::string> names_in(const ColumnOptions& options);

// The entries of a list option, split at commas. A comma stays where the text around it is something that `is_whole`
// knows, such as a column's name, or is in double quotes.
std::vector<std::string> split_entries(const std::vector<std::string>& entries,
                                       FunctionRef<bool(const std::string&)> is_whole);
std::vector<std::string> split_entries(const std::vector<std::string>& entries);
// The entries both split and whole, for a list whose values cannot be looked up.
std::vector<std::string> possible_entries(const std::vector<std::string>& entries);

}  // namespace sparseflow
