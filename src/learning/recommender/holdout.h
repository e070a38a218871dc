#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "learning/recommender/histories.h"
#include "learning/recommender/list_scores.h"

// Holds out the last items of some users, for validation.

namespace sparseflow::recommender {

class Holdout {
 public:
  // `share` is of each chosen user's items. At least one is held out, and at least one stays.
  Holdout(const Histories& all, const std::vector<std::string>& user_ids, double share, uint64_t seed);

  // Their histories are without what is held out.
  const LaterItems& later() const { return later_; }
  size_t users() const { return later_.histories.size(); }

  // Whether the log is so large that settings are tried on a sample of its users.
  bool needs_sample() const { return needs_sample_; }
  // Neither has the events that are held out. The sample has the chosen users, and others up to its size.
  Histories sample() const;
  Histories whole() const;

 private:
  Histories with_others(const std::vector<uint32_t>& other_users) const;

  const Histories& all_;
  Histories earlier_;
  LaterItems later_;
  std::vector<bool> is_chosen_;
  std::vector<uint32_t> others_in_sample_;
  bool needs_sample_ = false;
};

}  // namespace sparseflow::recommender
