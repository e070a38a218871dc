#pragma once

#include "base/core/options.h"
#include "learning/objectives/loss_options.h"
#include "sparseflow/data/supervised_options.h"

// The flags that several commands and trainers share, declared once for all of them.

namespace sparseflow {

void declare_options(OptionList& list, FileOptions& options);
void declare_options(OptionList& list, SupervisedOptions& options, LossTrainer trainer);
// It cannot go with a checkpoint. `advice` ends that message.
void declare_time_limit(OptionList& list, std::optional<double>& limit, const std::string& checkpoint,
                        const char* advice);

// --top K, which is 0 if it is not given.
Option top_option(size_t& top, const char* help);

}  // namespace sparseflow
