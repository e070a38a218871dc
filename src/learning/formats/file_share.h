#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/execution/collective.h"
#include "learning/formats/file_version.h"

// Dividing one file among the processes of a distributed training.

namespace sparseflow {

// Every process calls it. A path on each machine's own disk may hold other data on each, of which most would be
// skipped. It compares the paths, and the size and the start of the first file, which is the only one that all must
// open.
void require_same_files(const std::vector<std::string>& paths, const Collective& collective);

// The part of a file that this process reads.
struct FileShare {
  // Every process calls it. A large plain file whose records are its lines is cut into ranges of bytes.
  static FileShare plan(const std::string& path, const Collective& collective);

  // If not, every process passes over the whole text, and parses only its own chunks.
  bool is_range = false;
  uint64_t begin = 0;
  uint64_t end = 0;
  size_t first_line = 1;
  FileVersion version;  // that the range was found in
};

}  // namespace sparseflow
