#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/execution/run_context.h"
#include "learning/formats/stored_column.h"
#include "sparseflow/data/dataset.h"

// Taking a column as its files have stored it, in place of inferring what it is.

namespace sparseflow {

// Marks a column that a builder has finished as dates or tags. Of several processes, each calls it with its share.
void apply_stored_type(Column& column, const StoredColumn& stored, const Collective& collective);

[[noreturn]] void refuse_stored_type(const StoredColumn& stored, const std::string& column_name,
                                     const std::string& file_name);

// The type that the files of one data set agree on for a column.
class AgreedType {
 public:
  // A type that contradicts an earlier file's is an Error.
  void add(const StoredColumn& stored, const std::string& column_name, const std::string& file_name);
  // Makes each of these what all processes have found.
  static void share(std::vector<AgreedType>& types, const std::vector<std::string>& column_names,
                    const Collective& collective);

  // Dates can join the cells of a text file only as text.
  bool must_be_spelt() const { return has_cells_ && typed_ && typed_->type == StoredType::Dates; }
  StoredColumn agreed() const;

 private:
  bool has_cells_ = false;
  std::optional<StoredColumn> typed_;
  std::string file_name_;  // of typed_
};

}  // namespace sparseflow
