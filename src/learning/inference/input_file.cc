#include "learning/inference/input_file.h"

#include <algorithm>
#include <utility>

#include "base/core/fail.h"
#include "learning/formats/json_lines.h"
#include "learning/inference/arrow_table.h"
#include "learning/inference/csv_table.h"
#include "learning/inference/json_table.h"
#include "learning/inference/libsvm_detection.h"
#include "learning/inference/partitioned_table.h"

namespace sparseflow {
namespace {

bool starts_like_table(std::string_view sample) {
  const std::string_view first_line = sample.substr(0, sample.find('\n'));
  const bool has_pair_or_comment = first_line.find_first_of(":#") != std::string_view::npos;
  const bool has_separator = first_line.find_first_of(",;|") != std::string_view::npos;
  return has_separator && !has_pair_or_comment;
}

bool is_read_as_libsvm(std::string_view sample, FileFormat format, const OpenRequest& request) {
  if (format == FileFormat::Csv) return false;
  if (request.expects_sparse_rows) {
    if (starts_like_table(sample) && !looks_like_libsvm(sample)) return false;
    return format == FileFormat::Libsvm || !starts_with_header(sample, request.hints.names);
  }
  return format == FileFormat::Libsvm || looks_like_libsvm(sample);
}

// By its name, a file with a stray first line gets an error about that line, and is not taken for CSV.
bool looks_like_json_lines(const TextSource& text) {
  const std::string_view sample = text.sample();
  const bool is_named_so =
      text.name().find(".jsonl") != std::string::npos || text.name().find(".ndjson") != std::string::npos;
  return starts_as_json_lines(sample) || (is_named_so && starts_as_json_lines(sample.substr(sample.find('\n') + 1)));
}

std::unique_ptr<TableSource> open_by_format(ByteSource bytes, const FileOptions& options, const OpenRequest& request,
                                            Monitor& monitor) {
  if (const std::optional<ArrowFormat> format = arrow_format_of(bytes.peek(kArrowMagicBytes)))
    return open_arrow_file(std::move(bytes), *format, options, monitor);
  auto text = std::make_unique<TextSource>(std::move(bytes), options.encoding);
  const bool is_guessed = options.format == FileFormat::Auto;
  if (options.format == FileFormat::JsonLines || (is_guessed && looks_like_json_lines(*text)))
    return open_json_lines(std::move(text), options);
  if (is_guessed && starts_as_json_list(text->sample())) refuse_json_document(text->name());
  if (is_read_as_libsvm(text->sample(), options.format, request)) return open_libsvm(std::move(text));
  return open_csv(std::move(text), options, request.hints, monitor);
}

}  // namespace

std::unique_ptr<TableSource> open_input_file(ByteSource bytes, const FileOptions& options, const OpenRequest& request,
                                             Monitor& monitor) {
  if (options.format == FileFormat::Text)
    refuse_usage("--format text is for training embeddings. A table with a column of text is --format csv");
  if (!options.decimal.empty() && options.decimal != "." && options.decimal != ",")
    refuse_usage("--decimal is {}, but must be . or ,", quote(options.decimal));
  std::unique_ptr<TableSource> source = open_by_format(std::move(bytes), options, request, monitor);
  std::vector<PartitionKey> keys = request.keys;
  std::erase_if(keys, [&](const PartitionKey& key) {
    if (key.is_below_input) return false;
    if (!source->has_header()) return true;
    return !request.takes_all_keys && std::ranges::count(request.hints.names, key.name) == 0;
  });
  return with_partition_keys(std::move(source), std::move(keys));
}

}  // namespace sparseflow
