// What a format must offer for a model's scoring to be written as a graph. write_scoring() is written once over this
// interface, and the SavedModel and ONNX exports implement it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "learning/training/scoring.h"
#include "sparseflow/core/tensor.h"

namespace sparseflow::exporting {

class ScoringGraph;

// A tensor of the graph.
struct Value {
  ScoringGraph* graph = nullptr;
  size_t number = 0;  // for the graph's own use
  DataType dtype = DataType::Invalid;
};

// These broadcast as NumPy's do. Integers are divided only if they are not negative.
enum class Function {
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Equal,
  Less,
  LessOrEqual,
  Greater,
  And,
  Not,
  IsNan,
  Abs,
  Floor,
  Exp,
  Log,
  Sqrt,
  Select,  // a condition, and two values that are not booleans
  MatrixProduct,
  Softmax,  // of each row
};

// An input or output of the graph.
struct Port {
  static constexpr int64_t kRows = -1;
  static constexpr int64_t kEntries = -2;  // of sparse rows

  std::string name;
  std::vector<int64_t> shape = {kRows};
  std::string meaning;
};

// Parts of a vector of strings, in their order.
struct Pieces {
  Value owners;  // the position of the string that each is from
  Value texts;
};

// The distinct values of a vector, in any order.
struct Counts {
  Value values;
  Value counts;
};

// How to respell words so that they can be looked up in a vocabulary.
struct Alphabet {
  // Stands for a character that is not listed. No word of a vocabulary has it.
  static constexpr int32_t kOther = '?';

  // Each code point, and what it becomes.
  std::vector<std::pair<int32_t, int32_t>> characters;
  // In characters. A longer word may become anything that is not in the vocabulary.
  size_t longest_word = 0;
};

// Positions, counts and sizes are int64. Any vector may be empty. Patterns have RE2's syntax, never match the empty
// string, and must mean the same whether the first or the longest alternative wins.
//
// Nodes are saved in the order in which they are made. C++ fixes the order within braces but not among a function's
// arguments, so let at most one argument of a call make nodes: every compiler then writes the same file.
class ScoringGraph {
 public:
  // Where the formats' signatures differ.
  struct Conventions {
    DataType number_type;  // of inputs and outputs
    bool lists_classes;    // as an output
    bool inputs_and_outputs_share_names;
    // Whether a model that reads a dense matrix as sparse rows has an input for each column.
    bool takes_dense_columns;
  };

  virtual ~ScoringGraph() = default;

  virtual Conventions conventions() const = 0;
  virtual Value input(const Port& port, DataType dtype) = 0;
  virtual void output(const Port& port, Value value) = 0;

  virtual Value constant(const Tensor& tensor) = 0;
  virtual Value apply(Function function, std::initializer_list<Value> arguments) = 0;
  virtual Value cast(Value value, DataType dtype) = 0;
  virtual Value gather(Value values, Value positions, int axis) = 0;
  virtual Value concat(const std::vector<Value>& parts, int axis) = 0;
  // One size may be -1, and none 0.
  virtual Value reshape(Value value, const std::vector<int64_t>& shape) = 0;
  // The size of the first axis, as a scalar.
  virtual Value length(Value value) = 0;
  // 0, 1, ..., count - 1
  virtual Value range(Value count) = 0;
  virtual Value true_positions(Value conditions) = 0;
  virtual Value sum_of_each_row(Value matrix) = 0;
  virtual Value first_maximum_of_each_row(Value matrix) = 0;
  // From [n, width] floats or doubles to [count, width]. Each row is added to the row that its segment names.
  virtual Value segment_sums(Value matrix, int64_t width, Value segments, Value count) = 0;
  virtual Counts count_distinct(Value integers) = 0;
  // `keys` are strings or int64, and there is at least one.
  virtual Value look_up(const Tensor& keys, const std::vector<int64_t>& values, int64_t fallback, Value queries) = 0;

  // Takes the spaces off both ends, and perhaps other white space of ASCII.
  virtual Value strip(Value texts) = 0;
  virtual Value matches_whole(Value texts, const std::string& pattern) = 0;
  virtual Pieces find_all(Value texts, const std::string& pattern) = 0;
  // What lies between the matches, where it is not empty.
  virtual Pieces split_at(Value texts, const std::string& pattern) = 0;
  virtual Value respell(Value words, const Alphabet& alphabet) = 0;

  // The sums of the leaves, as [rows, outputs] doubles. Input i of the forest is the column columns[i] of a matrix of
  // floats, in which an unseen category has the code after the last.
  virtual Value sum_trees(const scoring::Forest& forest, size_t outputs, Value matrix,
                          const std::vector<int32_t>& columns) = 0;

  template <class T>
  Value vector(const std::vector<T>& values) {
    return constant(Tensor::vector(values));
  }
  // Of floats, doubles or int64.
  Value scalar(double value, DataType dtype);
  // `values` is row-major.
  Value matrix(size_t columns, const std::vector<float>& values);
};

// An argument beside a Value. A number takes that value's type.
class Operand {
 public:
  Operand(Value value) : value_(value) {}
  Operand(double number) : number_(number) {}

  Value beside(Value other) const;

 private:
  Value value_;
  double number_ = 0;
};

Value operator+(Value left, Operand right);
Value operator-(Value left, Operand right);
Value operator*(Value left, Operand right);
Value operator/(Value left, Operand right);
Value operator%(Value left, Operand right);
Value operator<(Value left, Operand right);
Value operator<=(Value left, Operand right);
Value operator>(Value left, Operand right);
Value operator&(Value left, Value right);
Value operator!(Value condition);
Value equal(Value left, Operand right);
Value map(Function function, Value value);
Value is_nan(Value value);

// `values`, but `replacement` where the condition holds.
Value replace_where(Value condition, Value values, Operand replacement);
// NaN stays.
Value clamp(Value values, Operand low, Operand high);

// It adds no node if the value has the type.
Value as_type(DataType dtype, Value value);
Value rows_at(Value values, Value positions);
Value column_at(Value matrix, int64_t column);
Value as_column(Value vector);
Value as_vector(Value value);

// Keys with a number each, and the number for any other key.
template <class Key>
struct Table {
  void add(Key key, int64_t value) {
    keys.push_back(std::move(key));
    values.push_back(value);
  }

  Value look_up(Value queries) const {
    if (keys.empty()) return Table{{Key()}, {fallback}, fallback}.look_up(queries);
    return queries.graph->look_up(Tensor::vector(keys), values, fallback, queries);
  }

  std::vector<Key> keys;
  std::vector<int64_t> values;
  int64_t fallback = 0;
};

// Gives each key its position, and any other key the position after the last.
template <class Key>
Table<Key> table_of_positions(const std::vector<Key>& keys) {
  Table<Key> table{.fallback = std::ssize(keys)};
  for (const Key& key : keys) table.add(key, std::ssize(table.keys));
  return table;
}

// Sparse rows, as vectors with an element for each entry.
struct Entries {
  // Those whose column is below `count`.
  Entries before_column(size_t count) const;

  Value rows;
  Value columns;
  Value values;  // floats
};

}  // namespace sparseflow::exporting
