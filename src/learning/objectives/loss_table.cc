#include "learning/objectives/loss_table.h"

#include "base/core/fail.h"

// One line a loss: the LossInfo that its file defines.
// clang-format off
#define SF_FOR_EACH_LOSS(ENTRY) \
  ENTRY(kLogisticLoss)          \
  ENTRY(kHingeLoss)             \
  ENTRY(kSmoothHingeLoss)       \
  ENTRY(kSquaredLoss)           \
  ENTRY(kPoissonLoss)           \
  ENTRY(kQuantileLoss)          \
  ENTRY(kTweedieLoss)           \
  ENTRY(kGammaLoss)             \
  ENTRY(kHuberLoss)             \
  ENTRY(kAbsoluteLoss)          \
  ENTRY(kRankingLoss)
// clang-format on

namespace sparseflow {

#define SF_DECLARE_LOSS(name) extern const LossInfo name;
SF_FOR_EACH_LOSS(SF_DECLARE_LOSS)

std::span<const LossInfo* const> all_losses() {
#define SF_ADDRESS_OF_LOSS(name) &(name),
  static constexpr const LossInfo* kLosses[] = {SF_FOR_EACH_LOSS(SF_ADDRESS_OF_LOSS)};
  return kLosses;
}

const LossInfo* find_loss(Loss loss) {
  for (const LossInfo* info : all_losses()) {
    if (info->id == loss) return info;
  }
  return nullptr;
}

std::string_view loss_name(Loss loss) {
  if (loss == Loss::Auto) return "auto";
  const LossInfo* const info = find_loss(loss);
  return info != nullptr ? info->name : "unknown";
}

std::shared_ptr<const Objective> make_objective(Loss loss, std::optional<double> parameter) {
  const LossInfo* const info = find_loss(loss);
  if (info == nullptr) fail(Code::Internal, "no loss has the number {}", static_cast<int>(loss));
  if (!parameter && info->parameter) parameter = info->parameter->default_value;
  return info->make(*info, parameter.value_or(kUnusedLossParameter));
}

}  // namespace sparseflow
