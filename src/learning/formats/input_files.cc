#include "learning/formats/input_files.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <system_error>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

namespace fs = std::filesystem;

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    constexpr size_t kEscapeLength = 3;
    unsigned char byte = 0;
    const bool is_escape =
        text[0] == '%' && text.size() >= kEscapeLength &&
        std::from_chars(&text[1], text.data() + kEscapeLength, byte, 16).ptr == text.data() + kEscapeLength;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? kEscapeLength : 1);
  }
  return decoded;
}

// A deeper folder's value replaces an earlier one.
void add_key_of_folder(const std::string& folder_name, bool is_below_input, std::vector<PartitionKey>& keys) {
  const size_t equals = folder_name.find('=');
  if (equals == std::string::npos) return;
  const std::string name = to_nfc(trimmed(percent_decoded(folder_name.substr(0, equals))));
  if (name.empty()) return;
  const std::string value = percent_decoded(folder_name.substr(equals + 1));
  std::erase_if(keys, [&](const PartitionKey& key) { return key.name == name; });
  keys.push_back({name, value == "__HIVE_DEFAULT_PARTITION__" ? "" : std::string(trimmed(value)), is_below_input});
}

// Under which "part-2" comes before "part-10".
std::string sort_key_of(const fs::path& path) {
  constexpr size_t kWidth = 20;
  const std::string name = path.filename();
  std::string key;
  for (auto at = name.begin(); at != name.end();) {
    const auto end = is_digit(*at) ? std::find_if_not(at, name.end(), is_digit) : at + 1;
    if (is_digit(*at)) key.append(kWidth - std::min<size_t>(end - at, kWidth), '0');
    key.append(at, end);
    at = end;
  }
  return key + '\0' + name;
}

// A task without rows leaves an empty text file, but a whole Parquet or Arrow file.
bool is_empty_text(const fs::path& file) {
  std::error_code unused;
  const fs::path ending = file.extension();
  const bool is_binary = ending == ".parquet" || ending == ".pq" || ending == ".feather" || ending == ".arrow";
  return !is_binary && fs::file_size(file, unused) == 0;
}

// Their folders also hold the files of rows that have since been changed or deleted.
void refuse_table_with_log(const fs::path& folder) {
  std::error_code unused;
  const bool is_iceberg = fs::is_directory(folder / "metadata", unused) && fs::is_directory(folder / "data", unused);
  if (!is_iceberg && !fs::exists(folder / "_delta_log", unused) && !fs::exists(folder / ".hoodie", unused)) return;
  refuse("{} is a Delta Lake, Iceberg or Hudi table, whose log says which of its files count. Export it as Parquet",
         folder.string());
}

void add_parts(const fs::path& folder, const std::vector<PartitionKey>& keys, std::vector<fs::path> parents,
               std::vector<InputFile>& files) {
  refuse_table_with_log(folder);
  std::error_code error;
  const fs::path place = fs::canonical(folder, error);
  if (std::ranges::count(parents, place) > 0) refuse("{} is a link to a folder that holds it", folder.string());
  parents.push_back(place);
  std::vector<std::pair<std::string, fs::path>> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_bookkeeping(entry->path().filename())) entries.emplace_back(sort_key_of(entry->path()), entry->path());
  }
  if (error) refuse("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  for (const auto& [sort_key, path] : entries) {
    if (fs::is_directory(path, error)) {
      std::vector<PartitionKey> deeper_keys = keys;
      add_key_of_folder(path.filename(), /*is_below_input=*/true, deeper_keys);
      add_parts(path, deeper_keys, parents, files);
    } else if (!is_empty_text(path)) {
      files.push_back({.path = path, .keys = keys, .is_part = true});
    }
  }
}

}  // namespace

bool is_bookkeeping(const std::string& name) {
  const bool is_partition = name.find('=') != std::string::npos;
  return name.starts_with('.') || (name.starts_with('_') && !is_partition) || name.ends_with(".crc") ||
         name.ends_with(".tmp");
}

std::vector<InputFile> input_files(const std::vector<std::string>& paths) {
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    std::error_code unused;
    const bool is_folder = path != "-" && fs::is_directory(path, unused);
    std::vector<PartitionKey> keys;
    for (const fs::path& name : is_folder ? fs::path(path) : fs::path(path).parent_path())
      add_key_of_folder(name, /*is_below_input=*/false, keys);
    if (!is_folder) {
      files.push_back({.path = path, .keys = keys});
      continue;
    }
    const size_t earlier_files = files.size();
    add_parts(path, keys, {}, files);
    if (files.size() == earlier_files) refuse("{} is a folder without files of data", path);
  }
  return files;
}

}  // namespace sparseflow
