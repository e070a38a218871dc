#include "front/serve/catalog.h"

#include <fmt/format.h>

#include <new>
#include <ranges>

#include "base/core/fail.h"

namespace sparseflow::serve {
namespace {

const ServedModel& model_named(const Catalog& catalog, const std::string& name) {
  if (name.empty()) refuse("the request names no model");
  const auto found = catalog.models.find(name);
  if (found == catalog.models.end()) {
    fail(Code::NotFound, "there is no model {}. The models are: {}", quote(name),
         fmt::join(catalog.models | std::views::keys, ", "));
  }
  return found->second;
}

std::optional<int64_t> version_asked_for(const ServedModel& model, const ModelSpec& spec) {
  if (!spec.label) return spec.version;
  const auto found = model.labels.find(*spec.label);
  if (found != model.labels.end()) return found->second;
  // TensorFlow Serving calls these invalid arguments too.
  const auto awaited = model.configured_labels.find(*spec.label);
  if (awaited == model.configured_labels.end())
    refuse("the model {} has no version labelled {}", quote(spec.name), quote(*spec.label));
  refuse("the label {} of the model {} names version {}, which is not loaded", quote(*spec.label), quote(spec.name),
         awaited->second);
}

[[noreturn]] void refuse_version(const ServedModel& model, const ModelSpec& spec, int64_t version) {
  fail(Code::NotFound, "version {} of the model {} is not being served. These are: {}", version, quote(spec.name),
       model.versions.empty() ? "none" : fmt::to_string(fmt::join(model.versions | std::views::keys, ", ")));
}

}  // namespace

const ServedVersion& Catalog::find(const ModelSpec& spec) const {
  const ServedModel& model = model_named(*this, spec.name);
  if (model.versions.empty()) fail(Code::Unavailable, "no version of the model {} is loaded yet", quote(spec.name));
  std::optional<int64_t> version = version_asked_for(model, spec);
  if (!version) version = model.pinned_version;
  const auto found = version ? model.versions.find(*version) : model.versions.begin();
  if (found == model.versions.end()) refuse_version(model, spec, *version);
  return *found->second;
}

std::vector<VersionStatus> Catalog::statuses(const ModelSpec& spec) const {
  const ServedModel& model = model_named(*this, spec.name);
  const std::optional<int64_t> version = version_asked_for(model, spec);
  if (!version) {
    if (model.statuses.empty()) fail(Code::NotFound, "the model {} has no versions yet", quote(spec.name));
    return model.statuses;
  }
  for (const VersionStatus& status : model.statuses) {
    if (status.number == *version) return {status};
  }
  refuse_version(model, spec, *version);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Code::Unavailable, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {Code::Internal, error.what()};
  }
}

}  // namespace sparseflow::serve
