#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "front/cli/table_writer.h"
#include "sparseflow/saved_model/saved_model.h"

// Writes the outputs of a SavedModel's signature as the columns of a table.

namespace sparseflow::cli {

// An output has a column for each value of a row. One that is ragged, or named in `lists`, is a column of lists.
class OutputTable {
 public:
  // `lists` names further outputs to write as lists. `keep` is what the header starts with if no batch comes.
  OutputTable(const Signature& signature, const Composites& composites, const std::vector<std::string>& lists,
              std::vector<std::string> keep, TableWriter& writer);

  void write(const NamedTensors& outputs, size_t rows, const std::vector<Column>& kept);
  // Without any rows, it writes the header.
  void finish();

 private:
  NamedTensors as_matrices(const NamedTensors& outputs, size_t rows) const;
  void check_widths(const NamedTensors& matrices) const;
  void write_header();

  const std::map<std::string, CompositeInfo>& composites_;
  TableWriter& writer_;
  std::set<std::string> lists_;
  // The header's. Until it is written, they are the best guess.
  std::vector<Column> kept_;  // without rows
  std::map<std::string, int64_t> widths_;
  std::map<std::string, std::string> types_;
  bool has_header_ = false;
};

}  // namespace sparseflow::cli
