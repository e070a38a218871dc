#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/core/random.h"
#include "base/execution/run_context.h"
#include "sparseflow/core/array.h"

// Which training rows may learn from which. A model is judged on rows like those that it will meet: any rows, later
// ones, or those of new groups. Whatever holds rows out, or encodes one row from others' labels, follows this.

namespace sparseflow {

struct RowSplit {
  enum class Kind : uint8_t { Random, ByTime, ByGroup };

  bool is_random() const { return kind == Kind::Random; }

  // The rank, above 0, at which a moment or group starts and below which about this share of the rows lie.
  uint32_t cut_near(double share) const;

  // Under a split by time: about when a training row was. Dates are days since 1970.
  double moment_of(size_t row) const;

  // Divides the fitted rows into `count` parts, some perhaps empty, for cross-fitting. Each call draws other parts,
  // which are those that a single process would draw. A group is in one part. So is a moment, and the parts are then in
  // the order of time: a row may see only the parts before its own.
  std::vector<std::vector<uint32_t>> draw_parts(std::span<const uint32_t> fitted, size_t count, Random& random,
                                                const Collective& collective) const;

  Kind kind = Kind::Random;
  // The rest is empty for a random split.
  std::string column;  // also empty if the groups are a ranker's queries
  // By training row: how many of a sample of all processes' rows come before its moment, or before its group in a
  // seeded order. So the rows of one moment or group have one rank.
  Array<uint32_t> ranks;
  // The different ranks of the sample, ascending, of which there are at least two; and the sample's size.
  std::vector<uint32_t> starts;
  uint32_t sampled_rows = 0;
  // Under a split by time: the moment of each start.
  std::vector<double> moments;
  bool has_dates = false;
};

}  // namespace sparseflow
