// The options of `sparseflow train recommender`, and of Python's Recommender.

#include <algorithm>
#include <initializer_list>
#include <iterator>

#include "learning/recommender/settings.h"
#include "learning/recommender/state.h"
#include "learning/training/declared_options.h"
#include "learning/training/recorded_options.h"

namespace sparseflow {

void declare_options(OptionList& list, RecommenderOptions& options) {
  list.text("user", "NAME", options.user, "The column that says whose event it is");
  list.text("item", "NAME", options.item, "The column of the things to recommend");
  list.text("order", "NAME", options.order, "A column of dates or numbers. With it, recent events count for more");
  list.text("weight", "NAME", options.weight, "A column of how much each event counts, such as a quantity or a rating");
  list.choice("method", options.method, {std::begin(recommender::kMethodNames), std::end(recommender::kMethodNames)},
              "How items are scored. By default the best of them, or a blend");
  list.number("recency", options.recency, {0, 100},
              "An event with n later ones counts for (1 + n/3) to the power of minus this");
  list.number("window", options.window, {1, 10'000}, "For neighbours: how many events apart two items may be");
  list.number("discount", options.discount, {-1, 2},
              "For neighbours: a score is divided by this power of the item's popularity");
  list.number("links", options.links, {1, 100'000}, "For neighbours and ease: the most items that one item links to");
  list.number("l2", options.l2, {1e-6, 1e9}, "For ease or als: the penalty on squared weights");
  list.number("factors", options.factors, {1, 1024}, "For als: the length of a vector");
  list.number("confidence", options.confidence, {1e-3, 1e4},
              "For als: what an event weighs, beside 1 for an item that the user has not had");
  list.number("iterations", options.iterations, Range::at_least(1), "For als: the passes over the events");
  list.number("validate", options.validate, {0, 0.9},
              "The share of a user's items, the last, that settings are chosen by; 0 for no validation");
  list.number("seed", options.seed, Range::at_least(0), "For what is held out, and the first vectors");
  declare_time_limit(list, options.time_limit, options.checkpoint, "Pass one of them");
  list.unrecorded_text("checkpoint", "FILE", options.checkpoint, "Save progress here. The same command then resumes");
  declare_options(list, static_cast<FileOptions&>(options));
}

void check_recommender_options(const RecommenderOptions& options) {
  using recommender::Method;
  check_options(options);
  if (options.user.empty() || options.item.empty()) refuse_usage("a recommender needs both --user and --item");
  if (options.order.empty() && (options.window || options.recency.value_or(0) > 0)) {
    refuse_usage("--{} needs --order", options.window ? "window" : "recency");
  }
  if (options.l2 && options.method != Method::Ease && options.method != Method::Als) {
    refuse_usage("--l2 has another scale for each method, so it needs --method ease or --method als");
  }
  // Without validation, nothing but the neighbours is fitted unless it is named.
  const bool is_neighbours_alone = options.method == Method::Auto && options.validate == 0;
  const Method method = is_neighbours_alone ? Method::Neighbours : options.method;
  const auto check_use = [&](const char* name, bool is_given, std::initializer_list<Method> methods) {
    if (!is_given || method == Method::Auto || std::ranges::count(methods, method) > 0) return;
    refuse_usage("--{} does nothing for the method {}. Pass --method {}", name, recommender::name_of(method),
                 recommender::name_of(*methods.begin()));
  };
  const RecommenderOptions defaults;
  check_use("recency", options.recency.has_value(), {Method::Neighbours, Method::Ease, Method::Als});
  check_use("window", options.window.has_value(), {Method::Neighbours});
  check_use("discount", options.discount.has_value(), {Method::Neighbours});
  check_use("links", options.links != defaults.links, {Method::Neighbours, Method::Ease});
  check_use("factors", options.factors.has_value(), {Method::Als});
  check_use("confidence", options.confidence.has_value(), {Method::Als});
  check_use("iterations", options.iterations != defaults.iterations, {Method::Als});
}

}  // namespace sparseflow
