#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "learning/formats/arrow_abi.h"

// All that the core knows of libsparseflow-arrow.so, which turns Parquet and Arrow files into C streams with Apache
// Arrow's own library, and writes them. That library is several times the size of the program, so it is optional.

namespace sparseflow {

enum class ArrowFormat { Parquet, IpcFile, IpcStream };

// The format that a file's first bytes show, if any.
inline constexpr size_t kArrowMagicBytes = 8;
std::optional<ArrowFormat> arrow_format_of(std::string_view start);

// What the module and the readers of its streams throw. They know no file's name, so the message has no place in it.
struct ArrowFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The extension type by which the module marks Parquet's intervals, which Arrow reads as mere bytes.
inline constexpr const char* kParquetIntervalName = "sparseflow.parquet_interval";

// Several threads may use it at once. It starts none of its own.
class ArrowFile {
 public:
  virtual ~ArrowFile() = default;

  virtual int64_t rows() const = 0;
  virtual void export_schema(ArrowSchema& schema) const = 0;
  // Whether a stream for each column costs no more than one for all.
  virtual bool stores_columns_apart() const = 0;
  // About how many bytes a row of the column takes in the file, before compression.
  virtual double bytes_of_row(int column) const = 0;
  // A stream of these columns, which must ascend, that holds `row`. It returns the row that the stream starts at. The
  // stream may end before the file does, and may encode a column otherwise than the file's schema says.
  virtual int64_t export_stream(std::span<const int> columns, int64_t row, int64_t batch_rows,
                                ArrowArrayStream& stream) const = 0;
};

struct WrittenField {
  std::string name;
  // As the C data interface names it. A type that cannot be made from text is written as text.
  std::string type;
};

// Some rows of a column: numbers, or else text that spells values of its type. NaN and empty text are null.
struct WrittenCells {
  std::vector<double> numbers;
  std::string text;
  std::vector<size_t> text_ends;
};

// Each call gives the next bytes of the file.
class ArrowWriter {
 public:
  virtual ~ArrowWriter() = default;

  virtual std::string write(std::span<const WrittenCells> columns) = 0;
  virtual std::string finish() = 0;
};

// From `begin` until `end`, in seconds since 1970, a zone's clocks are `offset` seconds east of UTC.
struct ZonePeriod {
  int64_t begin = 0;
  int64_t end = 0;
  int32_t offset = 0;
};

class ArrowModule {
 public:
  virtual ~ArrowModule() = default;

  // The descriptor is that of a regular file, and stays the caller's.
  virtual std::unique_ptr<ArrowFile> open(ArrowFormat format, int descriptor) const = 0;
  virtual std::unique_ptr<ArrowWriter> create(ArrowFormat format, std::span<const WrittenField> fields) const = 0;
  // `zone` is a name such as "Europe/Oslo".
  virtual ZonePeriod zone_period(const std::string& zone, int64_t seconds) const = 0;
};

// The module's one function.
using GetArrowModule = const ArrowModule*();
inline constexpr const char* kGetArrowModuleName = "sparseflow_arrow_module_1";

// Loads it. Without it, the Error says that this file needs it, and what to install.
const ArrowModule& arrow_module(const std::string& file_name);

}  // namespace sparseflow
