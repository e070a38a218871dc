#pragma once

#include <string>
#include <string_view>

#include "core/bytes.h"
#include "sparseflow/model/model.h"

// The container of every model file. docs/model-format.md describes it.

namespace sparseflow {

inline constexpr uint32_t kFormatVersion = 1;

struct OpenedModel {
  ModelKind kind;
  ByteReader body;
};

// Checks the mark, the version and the checksum. The body refers to `bytes`.
OpenedModel open_model_bytes(std::string_view bytes, const std::string& source);

void write_record(ByteWriter& writer, const TrainingRecord& record);
TrainingRecord read_record(ByteReader& reader);

}  // namespace sparseflow
