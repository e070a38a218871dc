// The table of export formats, which export_model and the `export` command read.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "learning/training/scoring.h"
#include "sparseflow/core/monitor.h"
#include "sparseflow/embeddings/embeddings.h"

namespace sparseflow {

// All that a format sees of a model. It does not tell which trainer made it.
struct Exportable {
  bool is_linear() const { return description && std::holds_alternative<scoring::Linear>(description->arithmetic); }
  bool is_forest() const { return description && std::holds_alternative<scoring::Forest>(description->arithmetic); }

  std::optional<scoring::Description> description;  // of a supervised model
  const EmbeddingsModel* embeddings = nullptr;
  Monitor* monitor = &Monitor::silent();  // for notes on how to feed the export
};

// A part of a model that a format has no way to express. It ends the sentence "The format cannot hold ...".
using Obstacle = std::optional<std::string>;

// Each function is called only for a model that has passed the one before it.
struct ExportFormat {
  std::string_view name;   // the value of --format
  std::string_view title;  // in messages
  bool (*takes)(const Exportable& model);
  Obstacle (*find_obstacle)(const Exportable& model);
  void (*write)(const Exportable& model, const std::string& path);
};

// One line a format: the ExportFormat that its export_*.cc defines.
// clang-format off
#define SF_FOR_EACH_EXPORT_FORMAT(ENTRY) \
  ENTRY(kLiblinearFormat)                \
  ENTRY(kXgboostFormat)                  \
  ENTRY(kWord2vecFormat)                 \
  ENTRY(kSavedModelFormat)               \
  ENTRY(kOnnxFormat)
// clang-format on

#define SF_DECLARE_EXPORT_FORMAT(name) extern const ExportFormat name;
SF_FOR_EACH_EXPORT_FORMAT(SF_DECLARE_EXPORT_FORMAT)

std::span<const ExportFormat* const> all_export_formats();

// The names of all formats, as "a, b or c".
std::string export_format_names();

// For a format whose only missing number is NaN.
Obstacle find_number_for_missing(const scoring::Preprocessing& preprocessing);

// For a format that write_scoring() writes.
Obstacle find_obstacle_to_graphs(const Exportable& model);

// For a format that can neither split text into terms nor take a date apart.
Obstacle find_text_or_date_column(const scoring::Preprocessing& preprocessing);
// For a format that is fed floats, which cannot tell apart the values of a column that trees scale.
Obstacle find_scaled_column(const scoring::Description& model);

}  // namespace sparseflow
