// `sparseflow export`: writes a model in another tool's format, or rescues a SavedModel that has boosted-trees ops.

#include "front/cli/command.h"
#include "front/cli/json.h"
#include "front/cli/output_paths.h"
#include "front/cli/saved_models.h"
#include "front/interchange/export_formats.h"
#include "sparseflow/interchange/files.h"

namespace sparseflow::cli {
namespace {

void run_export(const std::string& format, Invocation& invocation) {
  if (format.empty()) refuse_usage("--format is needed: {}", export_format_names());
  if (invocation.output.empty()) refuse_usage("the output's path is empty");
  check_outputs({.inputs = {invocation.model},
                 .outputs = {invocation.output},
                 .writes_folder = format == kSavedModelFormat.name});
  if (is_saved_model(invocation.model)) {
    if (format != kSavedModelFormat.name)
      refuse_usage("a SavedModel can be written only as --format {}", kSavedModelFormat.name);
    rescue_saved_model(invocation.model, invocation.output);
  } else {
    export_model(*load_model(invocation.model), format, invocation.output, invocation.terminal);
  }

  keep_summary_out_of({invocation.output});
  if (invocation.wants_json) {
    print_json({{"format", format}, {"path", invocation.output}}, invocation.terminal);
  } else {
    print(fmt::format("Wrote {}.\n", printable(invocation.output)));
  }
}

}  // namespace

Command export_command() {
  Command command{.name = "export",
                  .summary = "Write a model in another tool's format",
                  .example = "sparseflow export houses.model --format saved-model -o houses/",
                  .output = Command::Output::Required,
                  .output_help = "The file or folder to write"};
  const auto format = std::make_shared<std::string>();
  command.options.text("format", "FORMAT", *format, export_format_names().c_str());
  command.options.add({.name = "signature",
                       .value_name = "NAME",
                       .help = "For a SavedModel: accepted, but every signature is kept",
                       .set = [](const std::string&) {},
                       .get = [] { return ""; }});
  command.run = [format](Invocation& invocation) { run_export(*format, invocation); };
  return command;
}

}  // namespace sparseflow::cli
