#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/core/options.h"
#include "base/execution/run_context.h"
#include "front/cli/signals.h"
#include "front/cli/terminal.h"

// What a subcommand declares to the parser, and what it is given when it runs.

namespace sparseflow::cli {

struct Invocation {
  RunContext context() { return {.monitor = terminal, .collective = collective, .stop = &interrupt_request()}; }

  std::string model;
  std::vector<std::string> operands;
  std::string output;
  bool wants_json = false;
  std::string command_line;
  Terminal terminal;
  // The processes of sparseflow-mpi, or else this one alone.
  Collective collective;
};

struct Command {
  enum class Output { None, Optional, Required };

  std::string name;
  std::string summary;
  std::string example;
  bool takes_model = true;
  // Empty if it takes none.
  std::string operand_name;
  std::string operand_help;
  bool needs_operands = true;
  Output output = Output::None;
  std::string output_help;
  // Whether sparseflow-mpi may run it.
  bool runs_on_several_processes = false;
  // They refer to state that `run` owns.
  OptionList options;
  std::function<void(Invocation&)> run;
};

// One for each trainer.
std::vector<Command> train_commands();
Command predict_command();
Command evaluate_command();
Command inspect_command();
Command verify_command();
Command export_command();
Command recommend_command();
Command similar_command();
Command serve_command();

}  // namespace sparseflow::cli
