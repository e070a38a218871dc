// The short forms that let a graph be written as formulas.

#include "front/interchange/scoring_graph.h"

namespace sparseflow::exporting {
namespace {

Value combine(Function function, Value left, Operand right) {
  return left.graph->apply(function, {left, right.beside(left)});
}

}  // namespace

Value ScoringGraph::scalar(double value, DataType dtype) {
  if (dtype == DataType::Int64) return constant(Tensor::scalar(static_cast<int64_t>(value)));
  if (dtype == DataType::Float) return constant(Tensor::scalar(static_cast<float>(value)));
  return constant(Tensor::scalar(value));
}

Value ScoringGraph::matrix(size_t columns, const std::vector<float>& values) {
  const auto width = static_cast<int64_t>(columns);
  return constant(Tensor::of<float>({std::ssize(values) / width, width}, values));
}

Value Operand::beside(Value other) const {
  return value_.graph != nullptr ? value_ : other.graph->scalar(number_, other.dtype);
}

Value operator+(Value left, Operand right) { return combine(Function::Add, left, right); }
Value operator-(Value left, Operand right) { return combine(Function::Subtract, left, right); }
Value operator*(Value left, Operand right) { return combine(Function::Multiply, left, right); }
Value operator/(Value left, Operand right) { return combine(Function::Divide, left, right); }
Value operator%(Value left, Operand right) { return combine(Function::Remainder, left, right); }
Value operator<(Value left, Operand right) { return combine(Function::Less, left, right); }
Value operator<=(Value left, Operand right) { return combine(Function::LessOrEqual, left, right); }
Value operator>(Value left, Operand right) { return combine(Function::Greater, left, right); }
Value operator&(Value left, Value right) { return combine(Function::And, left, right); }
Value operator!(Value condition) { return map(Function::Not, condition); }
Value equal(Value left, Operand right) { return combine(Function::Equal, left, right); }
Value map(Function function, Value value) { return value.graph->apply(function, {value}); }
Value is_nan(Value value) { return map(Function::IsNan, value); }

Value replace_where(Value condition, Value values, Operand replacement) {
  return values.graph->apply(Function::Select, {condition, replacement.beside(values), values});
}

Value clamp(Value values, Operand low, Operand high) {
  const Value raised = replace_where(values < low, values, low);
  return replace_where(raised > high, raised, high);
}

Value as_type(DataType dtype, Value value) { return value.dtype == dtype ? value : value.graph->cast(value, dtype); }

Value rows_at(Value values, Value positions) { return values.graph->gather(values, positions, /*axis=*/0); }

Value column_at(Value matrix, int64_t column) {
  return matrix.graph->gather(matrix, matrix.graph->constant(Tensor::scalar(column)), /*axis=*/1);
}

Value as_column(Value vector) { return vector.graph->reshape(vector, {-1, 1}); }

Value as_vector(Value value) { return value.graph->reshape(value, {-1}); }

Entries Entries::before_column(size_t count) const {
  const Value kept = columns.graph->true_positions(columns < count);
  return {rows_at(rows, kept), rows_at(columns, kept), rows_at(values, kept)};
}

}  // namespace sparseflow::exporting
