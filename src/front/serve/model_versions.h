#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/core/function_ref.h"
#include "front/serve/catalog.h"
#include "front/serve/model_config.h"
#include "front/serve/version_files.h"

// Keeps the loaded versions of one model in step with its files. A version is given up only when another is ready to
// take its place, so the model is never without one again.

namespace sparseflow::serve {

class ModelVersions {
 public:
  ModelVersions(const Limits& limits, Monitor& monitor) : limits_(limits), monitor_(monitor) {}

  // Loads what the config asks for, and drops the rest. `before_load` is called when a version starts to load.
  // Files that have changed since the last call may still be being copied, so they wait for the next.
  // When the server starts, which `is_first` says, they do not, and a lone model that fails to load is an Error.
  void refresh(const ModelConfig& config, bool is_first, FunctionRef<void()> before_load);

  // Whether a version waits for its files to stop changing.
  bool is_waiting() const { return is_waiting_; }
  ServedModel snapshot() const;
  // Those that the last calls gave up. Requests may still be using them.
  std::vector<std::shared_ptr<const ServedVersion>> take_retired() { return std::move(retired_); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Version {
    std::shared_ptr<const ServedVersion> loaded;
    bool is_loading = false;
    // Of its files: at the last look, and when they were last loaded or failed to.
    std::optional<uint64_t> seen_stamp;
    std::optional<uint64_t> tried_stamp;
    std::optional<Error> failure;
    Clock::duration retry_delay{};
    Clock::time_point retry_time;
  };

  bool is_due(Version& version, const std::string& path, bool is_first);
  void load(int64_t number, Version& version, const std::string& path, bool is_lone_and_first);
  void record_failure(int64_t number, Version& version, const Error& error);
  void move_labels(const ModelConfig& config);
  void drop_all_but(const std::set<int64_t>& wanted);
  bool is_loaded(int64_t number) const;
  std::set<std::string> problems_in(const ModelConfig& config, const VersionPaths& listed) const;
  void warn_of_new(std::set<std::string> problems);

  const Limits limits_;
  Monitor& monitor_;
  std::string name_;
  std::map<int64_t, Version, std::greater<>> versions_;
  std::set<int64_t> specific_;
  std::map<std::string, int64_t> labels_;
  std::map<std::string, int64_t> configured_labels_;
  std::vector<std::shared_ptr<const ServedVersion>> retired_;
  uint64_t failed_loads_ = 0;
  bool is_waiting_ = false;
  std::set<std::string> reported_problems_;
};

}  // namespace sparseflow::serve
