// The ranking loss, which orders the rows of each query by their labels. No term of it belongs to a single row, so its
// arithmetic is elsewhere: lambda_gradients.h for trees, pairwise_loss.h for linear models, and ranking_metrics.h.

#include "learning/objectives/row_objective.h"

namespace sparseflow {
namespace {

// A trainer that asks for a row's terms has overlooked the queries, which no default should hide.
struct NoRowTerms {
  [[noreturn]] static void refuse_row() { fail(Code::Internal, "the ranking loss has no terms for a single row"); }
  static double primal(double /*score*/, double /*label*/) { refuse_row(); }
  static double gradient(double /*score*/, double /*label*/) { refuse_row(); }
  static double hessian(double /*score*/, double /*label*/) { refuse_row(); }
  static double dual(double /*alpha*/, double /*label*/) { refuse_row(); }
};

class RankingObjective final : public RowObjective<NoRowTerms> {
 public:
  using RowObjective::RowObjective;

  // Each step doubles the gain, so far larger labels are amounts and not grades. LightGBM and XGBoost end here too.
  bool accepts_label(double label) const override { return label >= 0 && label <= 31; }
  // All constants rank alike.
  ConstantTerms constant_terms(double /*label*/, double /*offset*/) const override { return {0, 1}; }
};

}  // namespace

extern constexpr LossInfo kRankingLoss = {
    .id = Loss::Ranking,
    .name = "ranking",
    .is_for_ranking = true,
    .parameter = LossParameter{.name = "ndcg-at",
                               .default_value = 10,
                               .range = {.min = 1, .max = 1000},
                               .help = "For --loss ranking: how many of a query's first places NDCG counts"},
    .label_rule =
        "takes relevance from 0 to 31, where more is better and the gain is 2^label - 1. Give irrelevant "
        "rows 0, and write an amount, such as clicks, as log2(1 + amount)",
    .metric = "1 - ndcg",
    .trees = TreeTraits{.max_step = 4},
    // The preconditioner leaves out how rows pair up, so what L-BFGS has learned is worth more than a fresh one.
    .linear = LinearTraits{.has_dual_step = false, .has_constant_hessian = true},
    .xgboost = {.name = "rank:ndcg",
                .section = "lambdarank_param",
                .setting = "lambdarank_num_pair_per_sample",
                .value = std::nullopt},
    .make = construct<RankingObjective>,
};

}  // namespace sparseflow
