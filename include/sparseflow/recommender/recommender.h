#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sparseflow/data/read.h"
#include "sparseflow/model/model.h"

// Recommending items to users from a log of events: the trainer and its model.

namespace sparseflow {

// Model files hold these numbers. Auto tries all the others, and blends of them.
enum class RecommenderMethod : uint8_t { Auto, Neighbours, Ease, Als, Popular };

// The names of a log's columns. The last two may be empty.
struct EventColumns {
  std::string user = "user";
  std::string item = "item";
  std::string order;
  std::string weight;
};

// `sparseflow train recommender --help` describes each member. One that is not set is chosen by validation.
struct RecommenderOptions : FileOptions, EventColumns {
  RecommenderMethod method = RecommenderMethod::Auto;
  std::optional<double> recency;
  std::optional<int> window;
  std::optional<double> discount;
  int links = 400;
  std::optional<double> l2;
  std::optional<int> factors;
  std::optional<double> confidence;
  int iterations = 10;
  double validate = 0.2;
  uint64_t seed = 0;
  std::optional<double> time_limit;
  // A file to save progress in, and to resume from. Call remove_checkpoint() once the model is safe.
  std::string checkpoint;
};

// Whom to recommend to. By default all the users of training.
struct Audience {
  // Only these, in this order.
  std::optional<std::vector<std::string>> users;
  // A table with training's columns, of which the order and the weight may be absent. The audience is then its users.
  // A known user's events follow those from training.
  std::optional<Dataset> events;
  // Nothing that training knew of a user with the same id counts.
  bool is_new = false;
};

// One user's events, for an answer without a table.
struct UserHistory {
  // If training had this user, the items follow the events from there.
  std::string user;
  // The oldest first.
  std::vector<std::string> items;
  // One for each item, or none.
  std::vector<double> weights;
};

struct RecommendOptions {
  size_t top = 10;
  // If it is set, no other item is recommended.
  std::optional<std::vector<std::string>> allowed;
  std::vector<std::string> barred;
  bool explain = false;
};

// An item of the user's past, and its part of a score.
struct Reason {
  uint32_t item;  // a position in RecommenderModel::items()
  float contribution;
};

struct Recommendation {
  static constexpr size_t kMaxReasons = 3;

  uint32_t item;  // a position in RecommenderModel::items()
  // Above 0, or else 0 for an item that fills the list only because it is popular.
  float score;
  // With `explain`: the largest parts of the score, the largest first.
  std::vector<Reason> reasons;
};

struct UserRecommendations {
  std::string user;
  // The best first. They are fewer than `top` only if no other item may be recommended.
  std::vector<Recommendation> items;
};

// How well lists of `top` items foresee later events: "ndcg", "recall", "precision", "hit_rate" and "coverage".
struct RecommenderEvaluation {
  uint64_t rows = 0;
  // Those who have an item that is new to them.
  uint64_t users = 0;
  size_t top = 0;
  Metrics metrics;
  // Of lists of the most popular items that a user has not had.
  Metrics popular_metrics;
};

struct RecommenderState;

// Threads may share it.
class RecommenderModel final : public Model {
 public:
  explicit RecommenderModel(std::shared_ptr<const RecommenderState> state) : state_(std::move(state)) {}

  ModelKind kind() const override { return ModelKind::Recommender; }
  const TrainingRecord& record() const override;
  void write(ByteWriter& writer) const override;

  const EventColumns& columns() const;
  // In the order of their first events in the log.
  const std::vector<std::string>& users() const;
  // The most popular first.
  const std::vector<std::string>& items() const;
  bool has_user(const std::string& user) const;
  bool has_item(const std::string& item) const;

  // Reads a log with training's columns, for an Audience or for evaluate().
  Dataset read_events(const std::vector<std::string>& paths, const FileOptions& options = {},
                      Monitor& monitor = Monitor::silent()) const;

  // Items that a user has not had. The monitor hears of unknown users and items, and of lists with popular items.
  std::vector<UserRecommendations> recommend(const Audience& audience = {}, const RecommendOptions& options = {},
                                             Monitor& monitor = Monitor::silent()) const;
  // The same, some users at a time, so that the lists need not all be held.
  void recommend_in_batches(const Audience& audience, const RecommendOptions& options,
                            const std::function<void(std::span<UserRecommendations>)>& take,
                            Monitor& monitor = Monitor::silent()) const;
  std::vector<Recommendation> recommend_to(const UserHistory& history, const RecommendOptions& options = {},
                                           Monitor& monitor = Monitor::silent()) const;

  // What a user who has had only these items would get, without popular items to fill the list. An unknown item is
  // Code::NotFound.
  std::vector<Recommendation> similar(const std::vector<std::string>& items, size_t top = 10) const;

  // `later_events` came after training's.
  RecommenderEvaluation evaluate(const Dataset& later_events, size_t top = 10,
                                 Monitor& monitor = Monitor::silent()) const;

  // For the library's own use.
  const RecommenderState& state() const { return *state_; }

 private:
  std::shared_ptr<const RecommenderState> state_;
};

// A seed gives the same model with any number of threads, unless a time limit ends training.
RecommenderModel train_recommender(const Dataset& events, const RecommenderOptions& options = {},
                                   Monitor& monitor = Monitor::silent());
// Reads the files as one log, so that ids keep their spelling.
RecommenderModel train_recommender_on_files(const std::vector<std::string>& paths,
                                            const RecommenderOptions& options = {},
                                            Monitor& monitor = Monitor::silent());

}  // namespace sparseflow
