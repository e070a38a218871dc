// Any object's Arrow C stream, read into a Dataset whole or a batch at a time.

#include <algorithm>
#include <iterator>

#include "base/core/fail.h"
#include "bindings.h"
#include "learning/formats/arrow_module.h"
#include "learning/formats/arrow_schema.h"
#include "learning/formats/arrow_type.h"
#include "learning/inference/stream_columns.h"

namespace sparseflow::python {
namespace {

// A producer may need the interpreter on threads of its own, as DuckDB does to scan a frame.
template <class Work>
auto reading_stream(Work work) {
  try {
    return without_gil(work);
  } catch (const ArrowFailure& failure) {
    refuse("cannot read the Arrow stream: {}", failure.what());
  }
}

class StreamReader {
 public:
  explicit StreamReader(const nb::capsule& capsule) {
    auto* const given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
    if (given == nullptr) throw nb::python_error();
    stream_ = reading_stream([&] { return std::make_shared<ArrowStream>(*given); });
  }

  // For each column: what it holds if that can be no feature, its time zone, whether it is categorical, and whether it
  // is pandas' index.
  nb::list columns() const {
    nb::list all;
    const std::vector<StoredColumn> stored = stored_columns(stream_->schema());
    for (size_t position = 0; position < stored.size(); ++position) {
      const StoredColumn& column = stored[position];
      const std::string zone = column.has_zone ? value_type_of(*stream_->schema().children[position])->zone : "";
      all.append(
          nb::make_tuple(column.can_be_feature() ? "" : column.content, zone, column.is_categorical, column.is_index));
    }
    return all;
  }

  // Adds the columns of the next rows. Messages count rows from the start of the stream.
  void read(Dataset& data, std::optional<size_t> max_rows) {
    std::vector<Column> columns =
        reading_stream([&] { return read_stream_columns(*stream_, max_rows.value_or(SIZE_MAX)); });
    if (rows_ > 0) data.origins.runs = {{.row = 0, .file = 0, .line = rows_}};
    if (!columns.empty()) rows_ += columns[0].size();
    std::ranges::move(columns, std::back_inserter(data.columns));
  }

 private:
  std::shared_ptr<ArrowStream> stream_;
  size_t rows_ = 0;
};

}  // namespace

void bind_arrow(nb::module_& module) {
  nb::class_<StreamReader>(module, "ArrowStream")
      .def(nb::init<const nb::capsule&>())
      .def("columns", &StreamReader::columns)
      .def("read", &StreamReader::read, nb::arg("dataset"), nb::arg("max_rows").none());
}

}  // namespace sparseflow::python
