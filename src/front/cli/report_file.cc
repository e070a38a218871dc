#include "front/cli/report_file.h"

#include "base/platform/file.h"

namespace sparseflow::cli {
namespace {

ReportOptions report_options(const Invocation& invocation, const Evaluation* evaluation,
                             const std::string& evaluated_on) {
  return {.evaluation = evaluation,
          .evaluated_on = evaluated_on,
          .command = invocation.command_line,
          .warnings = invocation.terminal.warnings,
          .notes = invocation.terminal.notes};
}

}  // namespace

void ReportFile::write(Invocation& invocation, const SupervisedModel& model, const Evaluation* evaluation,
                       const std::string& evaluated_on) const {
  if (is_wanted()) write_page(invocation, html_report(model, report_options(invocation, evaluation, evaluated_on)));
}

void ReportFile::write(Invocation& invocation, const RecommenderModel& model, const RecommenderEvaluation* evaluation,
                       const std::string& evaluated_on) const {
  if (is_wanted())
    write_page(invocation, html_report(model, evaluation, report_options(invocation, nullptr, evaluated_on)));
}

void ReportFile::write_page(Invocation& invocation, const std::string& page) const {
  write_file(path_, page);
  invocation.terminal.note("wrote the report " + path_);
}

}  // namespace sparseflow::cli
