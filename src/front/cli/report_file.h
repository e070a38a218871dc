#pragma once

#include "front/cli/command.h"
#include "sparseflow/report/report.h"

// The option --report, which `train` and `evaluate` share.

namespace sparseflow::cli {

class ReportFile {
 public:
  void declare(OptionList& list) { list.text("report", "FILE.html", path_, "Also write a page of scores and charts"); }
  bool is_wanted() const { return !path_.empty(); }
  const std::string& path() const { return path_; }
  // With a null evaluation, the charts show the rows that training held out.
  void write(Invocation& invocation, const SupervisedModel& model, const Evaluation* evaluation,
             const std::string& evaluated_on) const;
  void write(Invocation& invocation, const RecommenderModel& model, const RecommenderEvaluation* evaluation,
             const std::string& evaluated_on) const;

 private:
  void write_page(Invocation& invocation, const std::string& page) const;

  std::string path_;
};

}  // namespace sparseflow::cli
