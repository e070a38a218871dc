#include "front/cli/output_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/core/fail.h"
#include "base/platform/file.h"
#include "front/interchange/saved_model_folder.h"
#include "learning/formats/input_files.h"

namespace sparseflow::cli {
namespace {

namespace fs = std::filesystem;

// A device such as /dev/null or a terminal holds nothing that could be lost, so it never counts as the same.
bool is_same_file(const std::string& first, const std::string& second) {
  struct stat first_status{};
  struct stat second_status{};
  if (stat(first.c_str(), &first_status) != 0 || stat(second.c_str(), &second_status) != 0) return false;
  const bool is_device = S_ISCHR(first_status.st_mode);
  return !is_device && first_status.st_dev == second_status.st_dev && first_status.st_ino == second_status.st_ino;
}

// Where a file that does not exist yet will be made. A symbolic link may already lead there.
fs::path future_place(const std::string& output) {
  std::error_code ignored;
  fs::path path = fs::absolute(output, ignored);
  // It has passed the check for writing, so its links form no loop.
  while (fs::is_symlink(path, ignored)) path = path.parent_path() / fs::read_symlink(path, ignored);
  return fs::weakly_canonical(path, ignored);
}

bool is_same_output(const std::string& first, const std::string& second) {
  std::error_code ignored;
  if (fs::exists(first, ignored)) return is_same_file(first, second);
  return future_place(first) == future_place(second);
}

// The path, and for a SavedModel's folder its files too.
std::vector<std::string> files_at(const std::string& path) {
  std::error_code ignored;
  std::vector<std::string> files;
  if (fs::is_directory(path, ignored)) files = saved_model_files(path);
  files.push_back(path);
  return files;
}

// A folder of data stands for its parts. The output would replace one, or be taken for one the next time.
void refuse_if_among_parts(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (!fs::is_directory(input, ignored) || output.starts_with("/dev/")) return;
  const auto is_there = [&](const std::string& file) { return fs::is_regular_file(file, ignored); };
  if (std::ranges::any_of(saved_model_files(input), is_there)) return;
  const fs::path below =
      fs::weakly_canonical(fs::absolute(output, ignored), ignored).lexically_relative(fs::canonical(input, ignored));
  // That takes in "..", which leads out of the folder.
  const auto is_passed_over = [](const fs::path& name) { return is_bookkeeping(name); };
  if (below.empty() || std::ranges::any_of(below, is_passed_over)) return;
  refuse_usage("the output {} lies in the folder {}, and so is also an input. Choose another path", output, input);
}

void refuse_if_input(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& written : files_at(output)) {
    // A socket or a pipe may carry data both ways.
    if (!fs::is_regular_file(written, ignored) && !fs::is_directory(written, ignored)) continue;
    for (const std::string& input : inputs) {
      if (is_same_file(written, input))
        refuse_usage("the output {} is also an input, and would be lost. Choose another path", written);
    }
  }
}

}  // namespace

void check_outputs(const CommandFiles& files) {
  std::vector<std::string> inputs;
  for (const std::string& input : files.inputs) {
    for (const std::string& file : files_at(input)) inputs.push_back(file == "-" ? "/dev/stdin" : file);
  }
  std::vector<std::string> earlier_outputs;
  for (const std::string& output : files.outputs) {
    if (output.empty()) continue;
    refuse_if_input(output, inputs);
    for (const std::string& input : files.inputs) refuse_if_among_parts(output, input);
    if (!files.writes_folder) AtomicFile::check_writable(output);
    for (const std::string& earlier : earlier_outputs) {
      if (is_same_output(output, earlier)) refuse_usage("two files cannot both be {}. Choose another path", output);
    }
    earlier_outputs.push_back(output);
  }
}

void keep_summary_out_of(const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) {
    if (is_same_file(output, "/dev/stdout")) dup2(STDERR_FILENO, STDOUT_FILENO);
  }
}

}  // namespace sparseflow::cli
