#include "front/serve/model_versions.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <utility>

#include "base/core/fail.h"

namespace sparseflow::serve {

void ModelVersions::refresh(const ModelConfig& config, bool is_first, FunctionRef<void()> before_load) {
  name_ = config.name;
  is_waiting_ = false;
  std::set<int64_t> named = config.specific;
  for (const int64_t number : config.labels | std::views::values) named.insert(number);

  // A version that cannot be loaded does not count among the latest, so the next lower one is tried.
  std::set<int64_t> wanted;
  size_t latest = 0;
  const VersionPaths listed = list_versions(config.path);
  for (const auto& [number, paths] : listed) {
    if (latest >= config.latest && !named.contains(number)) continue;
    const std::string& path = paths.back();
    wanted.insert(number);
    Version& version = versions_[number];
    if (is_due(version, path, is_first)) {
      version.is_loading = true;
      before_load();
      load(number, version, path, /*is_lone_and_first=*/is_first && path == config.path);
    }
    if (version.loaded) ++latest;
  }

  specific_ = config.specific;
  move_labels(config);
  drop_all_but(wanted);
  warn_of_new(problems_in(config, listed));
}

// Where the files do not fit the config.
std::set<std::string> ModelVersions::problems_in(const ModelConfig& config, const VersionPaths& listed) const {
  std::set<std::string> problems;
  if (listed.empty()) {
    std::error_code unused;
    const bool exists = std::filesystem::exists(config.path, unused);
    const bool has_one = std::ranges::any_of(versions_ | std::views::keys, [&](int64_t one) { return is_loaded(one); });
    const int64_t example = config.specific.empty() ? 1 : *config.specific.begin();
    problems.insert(fmt::format(
        "{} {}. {}", config.path, exists ? "holds no version to serve" : "does not exist",
        has_one ? "What is loaded goes on until it does" : fmt::format("Waiting for a version, such as {}", example)));
  }
  for (const auto& [number, paths] : listed) {
    if (paths.size() == 1) continue;
    problems.insert(fmt::format("{} are each version {}, and only {} counts. Keep one of them",
                                fmt::join(paths, " and "), number, paths.back()));
  }
  for (const int64_t number : config.specific) {
    if (listed.contains(number)) continue;
    problems.insert(
        fmt::format("the config names version {}, which is not in {}. Waiting for it", number, config.path));
  }
  for (const auto& [label, number] : config.labels) {
    if (listed.contains(number)) continue;
    const auto current = labels_.find(label);
    problems.insert(fmt::format(
        "the label {} names version {}, which is not in {}. Until it is, {}", quote(label), number, config.path,
        current == labels_.end() ? "requests for the label fail" : fmt::format("it stays on {}", current->second)));
  }
  return problems;
}

// Each is said once for as long as it lasts.
void ModelVersions::warn_of_new(std::set<std::string> problems) {
  for (const std::string& problem : problems) {
    if (!reported_problems_.contains(problem)) monitor_.warn(fmt::format("{}: {}", name_, problem));
  }
  reported_problems_ = std::move(problems);
}

bool ModelVersions::is_loaded(int64_t number) const {
  const auto found = versions_.find(number);
  return found != versions_.end() && found->second.loaded != nullptr;
}

bool ModelVersions::is_due(Version& version, const std::string& path, bool is_first) {
  const uint64_t stamp = stamp_of_files(path);
  const bool is_settled = std::exchange(version.seen_stamp, stamp) == stamp || is_first;
  if (version.tried_stamp == stamp) return version.failure && Clock::now() >= version.retry_time;
  is_waiting_ |= !is_settled;
  return is_settled;
}

void ModelVersions::load(int64_t number, Version& version, const std::string& path, bool is_lone_and_first) {
  std::unique_ptr<const Servable> servable;
  std::optional<Error> failure;
  try {
    servable = load_servable(model_path_in(path), limits_, monitor_);
  } catch (const std::exception&) {
    failure = current_error();
  }
  version.is_loading = false;
  // What was read while its files changed proves nothing either way.
  if (stamp_of_files(path) != version.seen_stamp) {
    is_waiting_ = true;
    return;
  }
  if (std::exchange(version.tried_stamp, version.seen_stamp) != version.seen_stamp) version.retry_delay = {};
  if (failure) {
    // Nobody is going to mend a model that was named on its own and has never loaded.
    if (is_lone_and_first) throw Error(failure->code(), failure->what());
    record_failure(number, version, *failure);
    return;
  }
  if (version.loaded) retired_.push_back(std::move(version.loaded));
  const auto loaded = std::make_shared<ServedVersion>();
  loaded->number = number;
  loaded->servable = std::move(servable);
  version.loaded = loaded;
  version.failure.reset();
  monitor_.note(fmt::format("{}: loaded version {} from {}", name_, number, path));
}

// The same files are tried again, less and less often, since the cause may have been a lack of memory.
void ModelVersions::record_failure(int64_t number, Version& version, const Error& error) {
  constexpr Clock::duration kFirstDelay = std::chrono::seconds(1);
  constexpr Clock::duration kLongestDelay = std::chrono::minutes(1);
  const bool is_news = !version.failure || std::string_view(version.failure->what()) != error.what();
  version.failure = error;
  version.retry_delay = std::clamp(2 * version.retry_delay, kFirstDelay, kLongestDelay);
  version.retry_time = Clock::now() + version.retry_delay;
  ++failed_loads_;
  if (is_news)
    monitor_.warn(fmt::format("{}: version {} did not load, and will be tried again: {}", name_, number, error.what()));
}

// A label stays where it was until its new version is loaded.
void ModelVersions::move_labels(const ModelConfig& config) {
  configured_labels_ = config.labels;
  std::erase_if(labels_, [&](const auto& label) { return !config.labels.contains(label.first); });
  for (const auto& [label, number] : config.labels) {
    if (is_loaded(number)) labels_[label] = number;
  }
}

void ModelVersions::drop_all_but(const std::set<int64_t>& wanted) {
  const bool has_successor = std::ranges::any_of(wanted, [&](int64_t number) { return is_loaded(number); });
  std::erase_if(versions_, [&](const auto& entry) {
    const auto& [number, version] = entry;
    if (wanted.contains(number)) return false;
    if (!version.loaded) return true;
    if (!has_successor || std::ranges::count(labels_ | std::views::values, number) > 0) return false;
    retired_.push_back(version.loaded);
    monitor_.note(fmt::format("{}: unloaded version {}", name_, number));
    return true;
  });
}

ServedModel ModelVersions::snapshot() const {
  using State = VersionStatus::State;
  ServedModel model{.labels = labels_, .configured_labels = configured_labels_, .failed_loads = failed_loads_};
  for (const auto& [number, version] : versions_) {
    VersionStatus status{.number = number, .state = State::Loading};
    if (version.loaded) {
      model.versions.emplace(number, version.loaded);
      if (!model.pinned_version && specific_.contains(number)) model.pinned_version = number;
      status.state = State::Available;
    } else if (version.failure && !version.is_loading) {
      status = {number, State::End, version.failure->code(), version.failure->what()};
    }
    model.statuses.push_back(std::move(status));
  }
  return model;
}

}  // namespace sparseflow::serve
