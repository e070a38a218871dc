#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "front/serve/request_metrics.h"
#include "front/serve/servable.h"
#include "sparseflow/core/error.h"

// What is served at one moment. A catalog never changes: a request keeps the one that it began with, and with it the
// models, while a newer one takes over.

namespace sparseflow::serve {

// How a request names a model. With neither a version nor a label, it means the default version.
struct ModelSpec {
  std::string name;
  std::optional<int64_t> version;
  std::optional<std::string> label;
};

struct ServedVersion {
  int64_t number;
  std::unique_ptr<const Servable> servable;
  mutable RequestMetrics metrics;
};

struct VersionStatus {
  // With TensorFlow Serving's numbers. A version that failed to load is at its End.
  enum class State { Loading = 20, Available = 30, End = 50 };

  int64_t number;
  State state;
  Code code = Code::Ok;
  std::string message;
};

struct ServedModel {
  // Here and in `statuses`, the highest comes first.
  std::map<int64_t, std::shared_ptr<const ServedVersion>, std::greater<>> versions;
  // The highest loaded version that a policy names. If there is one, it is the default, and otherwise the highest is.
  std::optional<int64_t> pinned_version;
  std::map<std::string, int64_t> labels;
  // Also those whose versions are not loaded.
  std::map<std::string, int64_t> configured_labels;
  std::vector<VersionStatus> statuses;
  uint64_t failed_loads = 0;
};

struct Catalog {
  // An unknown name or version is Code::NotFound, and a model with no version loaded Code::Unavailable.
  const ServedVersion& find(const ModelSpec& spec) const;
  // Of the version that the spec names, or else of all.
  std::vector<VersionStatus> statuses(const ModelSpec& spec) const;

  std::map<std::string, ServedModel> models;
};

// Holds the newest catalog for all threads.
class CurrentCatalog {
 public:
  std::shared_ptr<const Catalog> get() const {
    const std::lock_guard lock(mutex_);
    return catalog_;
  }
  void set(std::shared_ptr<const Catalog> catalog) {
    const std::lock_guard lock(mutex_);
    catalog_.swap(catalog);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<Catalog>();
};

// The exception that is being handled, as an Error. A lack of memory is Code::Unavailable, since it may pass.
Error current_error();

}  // namespace sparseflow::serve
