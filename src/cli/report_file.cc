#include "cli/report_file.h"

#include <filesystem>

#include "cli/output.h"
#include "core/file.h"

namespace sparseflow::cli {

void ReportFile::check(const Invocation& invocation) const {
  if (!is_wanted()) return;
  std::vector<std::string> others = invocation.operands;
  others.insert(others.end(), {invocation.model, invocation.output});
  check_output_path(path_, others);
  if (!invocation.output.empty() && std::filesystem::weakly_canonical(std::filesystem::absolute(path_)) ==
                                        std::filesystem::weakly_canonical(std::filesystem::absolute(invocation.output)))
    refuse_usage("the report and the model cannot both be {}", path_);
}

void ReportFile::write(Invocation& invocation, const SupervisedModel& model, const Evaluation* evaluation,
                       const std::string& evaluated_on) const {
  if (!is_wanted()) return;
  Terminal& terminal = invocation.terminal;
  write_file(path_, html_report(
                        model, {evaluation, evaluated_on, invocation.command_line, terminal.warnings, terminal.notes}));
  terminal.note("wrote the report " + path_);
}

}  // namespace sparseflow::cli
