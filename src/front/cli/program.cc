#include "front/cli/program.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <list>
#include <span>
#include <sstream>
#include <thread>

#include "base/execution/collective.h"
#include "front/cli/command.h"
#include "front/cli/output.h"
#include "sparseflow/core/threads.h"
#include "sparseflow/core/version.h"

namespace sparseflow::cli {
namespace {

// Exit statuses. The last is what a shell reports after SIGINT.
constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr int kInterrupted = 130;

// The command as a shell would take it again.
std::string shell_line(std::span<char*> words) {
  std::string line = "sparseflow";
  for (const char* const word : words.subspan(1)) line += " " + shell_word(word);
  return line;
}

std::string help_with_default(const Option& option) {
  const std::string default_value = option.get();
  if (default_value.empty() || default_value == "auto") return option.help;
  return fmt::format("{} [{}]", option.help, default_value);
}

// The parser refers to the option, which must outlive it.
void add_option(CLI::App& parser, const Option& option) {
  const std::string flag = "--" + option.name;
  if (option.value_name.empty()) {
    const auto set_true = [&option] { option.set("true"); };
    parser.add_flag_callback(flag, set_true, option.help);
    return;
  }
  // Of other repeated options the last counts, but a second query is meant as the rest of a key.
  const bool is_key = option.name == "query";
  const auto set_each = [&option, is_key](const CLI::results_t& values) {
    if (is_key && values.size() > 1) refuse_usage("--query takes one column. For a key of several, join them into one");
    std::ranges::for_each(values, option.set);
    return true;
  };
  parser.add_option(flag, set_each, help_with_default(option))
      ->type_name(option.value_name)
      ->multi_option_policy(option.is_list || is_key ? CLI::MultiOptionPolicy::TakeAll
                                                     : CLI::MultiOptionPolicy::TakeLast);
}

void add_options(CLI::App& parser, const OptionList& options) {
  for (const Option& option : options.all()) add_option(parser, option);
}

class Program {
 public:
  explicit Program(const Collective& collective) {
    constexpr size_t kHelpColumn = 32;
    invocation_.collective = collective;
    invocation_.terminal.is_first_process = collective.process() == 0;
    common_options_.number("threads", threads_, {0, ThreadCount::kMost}, "How many threads to use; 0 for all cores");
    common_options_.flag("json", invocation_.wants_json, "Print one JSON object, and nothing else");
    common_options_.flag("quiet", invocation_.terminal.is_quiet, "Show no progress bar and no notes");

    parser_.set_version_flag("--version", "sparseflow " + std::string(version()));
    parser_.footer(
        "Example:\n"
        "  sparseflow train trees houses.csv --label price -o houses.model\n"
        "  sparseflow predict houses.model new.csv");
    parser_.get_formatter()->column_width(kHelpColumn);
    add_options(parser_, common_options_);

    CLI::App* const train = parser_.add_subcommand("train", "Train a model on a file");
    train->footer("Example:\n  sparseflow train linear reviews.csv --label stars -o reviews.model");
    add_options(*train, common_options_);
    for (Command& command : train_commands()) add_command(*train, std::move(command));
    add_command(parser_, predict_command());
    add_command(parser_, recommend_command());
    add_command(parser_, evaluate_command());
    add_command(parser_, inspect_command());
    add_command(parser_, verify_command());
    add_command(parser_, export_command());
    add_command(parser_, similar_command());
    add_command(parser_, serve_command());
  }

  int run(int count, char** words) {
    try {
      parser_.parse(count, words);
    } catch (const CLI::Success& request) {
      // --help or --version, whose text exit() makes.
      std::ostringstream text;
      parser_.exit(request, text);
      if (invocation_.terminal.is_first_process) print(text.str());
      return kSuccess;
    } catch (const CLI::ParseError& error) {
      refuse_usage("{}. See {} --help", error.what(), chosen_command_path());
    }
    const Command* const command = chosen_command();
    if (command == nullptr) {
      std::cerr << parser_.help();
      return kBadUsage;
    }
    if (invocation_.collective.transport() != nullptr) check_runs_under_mpi(*command);
    const ThreadCount threads(threads_);
    invocation_.command_line = shell_line({words, static_cast<size_t>(count)});
    command->run(invocation_);
    return kSuccess;
  }

 private:
  struct Subcommand {
    CLI::App* parser;
    Command command;
  };

  void add_command(CLI::App& parent, Command given) {
    CLI::App* const parser = parent.add_subcommand(given.name, given.summary);
    subcommands_.push_back({parser, std::move(given)});
    const Command& command = subcommands_.back().command;
    parser->footer("Example:\n  " + command.example);
    if (command.takes_model) {
      parser->add_option("MODEL", invocation_.model, "A model file, a SavedModel folder or a frozen graph")
          ->required()
          ->type_name("");
    }
    if (!command.operand_name.empty()) {
      parser->add_option(command.operand_name, invocation_.operands, command.operand_help)
          ->required(command.needs_operands)
          ->type_name("");
    }
    if (command.output != Command::Output::None) {
      parser->add_option("-o,--output", invocation_.output, command.output_help)
          ->type_name("PATH")
          ->required(command.output == Command::Output::Required);
    }
    add_options(*parser, command.options);
    add_options(*parser, common_options_);
  }

  // Null if the command line names none.
  const Command* chosen_command() const {
    for (const auto& [parser, command] : subcommands_) {
      if (parser->parsed()) return &command;
    }
    return nullptr;
  }

  // As "sparseflow train trees", as far as the parser got.
  std::string chosen_command_path() const {
    std::string path = "sparseflow";
    const CLI::App* level = &parser_;
    while (!level->get_subcommands().empty()) {
      level = level->get_subcommands().front();
      path += " " + level->get_name();
    }
    return path;
  }

  void check_runs_under_mpi(const Command& chosen) const {
    if (chosen.runs_on_several_processes) return;
    std::vector<std::string> names;
    for (const auto& [parser, command] : subcommands_) {
      if (command.runs_on_several_processes) names.push_back(command.name);
    }
    refuse_usage("sparseflow-mpi runs only these trainers: {}. For {}, use sparseflow",
                 fmt::to_string(fmt::join(names, ", ")), chosen.name);
  }

  CLI::App parser_{
      "Linear models, boosted trees, embeddings and recommenders from a raw file, and TensorFlow's SavedModels.",
      "sparseflow"};
  // A list, so that the options that the parser refers to never move.
  std::list<Subcommand> subcommands_;
  OptionList common_options_;
  int threads_ = 0;
  Invocation invocation_;
};

// Processes often fail alike, and the first to exit ends the job. The others wait their turn, so that the message
// usually appears once.
void wait_for_earlier_processes(size_t process) {
  constexpr std::chrono::milliseconds kHeadStart(300);
  constexpr std::chrono::milliseconds kTurn(50);
  constexpr size_t kMaxTurns = 16;
  if (process > 0) std::this_thread::sleep_for(kHeadStart + kTurn * (process % kMaxTurns));
}

int report_failure(const char* message, int status, size_t process) {
  wait_for_earlier_processes(process);
  Terminal::say(status == kInterrupted ? "" : "error: ", message);
  return status;
}

}  // namespace

int run_program(int count, char** words, const Collective& collective) {
  Terminal::reserve_standard_streams();
  handle_signals();
  try {
    return Program(collective).run(count, words);
  } catch (const UsageError& error) {
    return report_failure(error.what(), kBadUsage, collective.process());
  } catch (const Error& error) {
    const int status = error.code() == Code::Cancelled ? kInterrupted : kFailure;
    return report_failure(error.what(), status, collective.process());
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory", kFailure, collective.process());
  } catch (const std::exception& error) {
    return report_failure(error.what(), kFailure, collective.process());
  }
}

}  // namespace sparseflow::cli
