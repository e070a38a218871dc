// Times a SavedModel on a library that offers TensorFlow's C API; saved_model_bench.py drives it.
// Usage: saved_model_bench LIBRARY FOLDER < REQUEST
// Prints the seconds to the first answer, for one row and for 1,000 rows, and the peak memory in kilobytes.

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>

#include "c_library.h"

namespace {

constexpr int kStringType = 7, kStringCellBytes = 24;

struct Port {
  void* operation;
  int index;
};

struct Feed {
  std::string node;
  int dtype;
  std::vector<std::string> cells;  // the bytes of each row's value
};

std::string read_hex() {
  std::string hex, bytes;
  std::cin >> hex;
  for (size_t at = 1; at < hex.size(); at += 2) bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  return bytes;
}

void* repeated_tensor(const Feed& feed, int64_t rows) {
  const size_t width = feed.dtype == kStringType ? kStringCellBytes : feed.cells[0].size();
  void* const tensor = TF(void*, TF_AllocateTensor, feed.dtype, &rows, 1, rows* width);
  char* cell = TF(char*, TF_TensorData, tensor);
  for (int64_t row = 0; row < rows; ++row, cell += width) {
    const std::string& value = feed.cells[row % feed.cells.size()];
    if (feed.dtype == kStringType) {
      TF(void, TF_StringInit, cell);
      TF(void, TF_StringCopy, cell, value.data(), value.size());
    } else {
      std::memcpy(cell, value.data(), width);
    }
  }
  return tensor;
}

// getrusage would also count the process that started this one.
long peak_kilobytes() {
  std::ifstream figures("/proc/self/status");
  std::string word;
  while (figures >> word && word != "VmHWM:") continue;
  long kilobytes = 0;
  figures >> kilobytes;
  return kilobytes;
}

Port port(void* graph, const std::string& name) {
  const size_t colon = name.rfind(':');
  return {TF(void*, TF_GraphOperationByName, graph, name.substr(0, colon).c_str()), std::stoi(name.substr(colon + 1))};
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return std::fprintf(stderr, "usage: saved_model_bench LIBRARY FOLDER < REQUEST\n"), 2;
  size_t feed_count, row_count;
  std::cin >> feed_count >> row_count;
  std::vector<Feed> feeds(feed_count);
  for (Feed& feed : feeds) {
    std::cin >> feed.node >> feed.dtype;
    std::generate_n(std::back_inserter(feed.cells), row_count, read_hex);
  }
  std::vector<std::string> fetch_names;
  for (std::string name; std::cin >> name;) fetch_names.push_back(name);

  void *graph, *session;
  const auto runner = [&](int64_t rows) -> Call {
    std::vector<Port> inputs, outputs;
    std::vector<void*> values;
    for (const Feed& feed : feeds)
      inputs.push_back(port(graph, feed.node)), values.push_back(repeated_tensor(feed, rows));
    for (const std::string& name : fetch_names) outputs.push_back(port(graph, name));
    return [=] {
      std::vector<void*> fetched(outputs.size());
      TF(void, TF_SessionRun, session, nullptr, inputs.data(), values.data(), static_cast<int>(inputs.size()),
         outputs.data(), fetched.data(), static_cast<int>(outputs.size()), nullptr, 0, nullptr, status);
      check();
      for (void* tensor : fetched) TF(void, TF_DeleteTensor, tensor);
    };
  };
  const auto start = [&] {
    open_library(words[1]);
    const char* const tag = "serve";
    graph = TF(void*, TF_NewGraph);
    session = TF(void*, TF_LoadSessionFromSavedModel, TF(void*, TF_NewSessionOptions), nullptr, words[2], &tag, 1,
                 graph, nullptr, status);
    check();
    runner(1)();
  };
  const double first = seconds_of(start, 1), one_row = median_seconds(runner(1)), batch = median_seconds(runner(1000));
  std::printf("%g %g %g %ld\n", first, one_row, batch, peak_kilobytes());
}
