// `sparseflow serve`: models behind TensorFlow Serving's REST and gRPC APIs, until a signal ends it.

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "front/cli/command.h"
#include "front/cli/json.h"
#include "front/serve/server.h"

namespace sparseflow::cli {
namespace {

constexpr double kBytesPerMegabyte = 1 << 20;
constexpr Range kPorts = {0, 65535};

struct ServeSettings {
  serve::ServerOptions server;
  double body_megabytes = static_cast<double>(server.limits.body_bytes) / kBytesPerMegabyte;
  double buffered_megabytes = static_cast<double>(server.limits.buffered_bytes) / kBytesPerMegabyte;
  std::string model_name = "default";
  std::string model_base_path;
  // For TensorFlow Serving's flags that switch on what is always on here.
  bool unused_switch = false;
};

// Unlike a Terminal it keeps no messages, since a server runs for months.
class ServerLog final : public Monitor {
 public:
  explicit ServerLog(bool is_quiet) : is_quiet_(is_quiet) {}

  void note(const std::string& message) override {
    if (!is_quiet_) Terminal::say("note: ", message);
  }
  void warn(const std::string& message) override { Terminal::say("warning: ", message); }

 private:
  const bool is_quiet_;
};

serve::ServerOptions server_options(const ServeSettings& settings, const std::vector<std::string>& operands) {
  serve::ServerOptions options = settings.server;
  std::vector<serve::ModelConfig>& models = options.repository.models;
  for (const std::string& operand : operands) models.push_back(serve::config_of_operand(operand));
  // As in TensorFlow Serving, whose container always passes a base path, the file takes the place of these flags.
  if (!settings.model_base_path.empty() && options.repository.config_file.empty())
    models.push_back({.name = settings.model_name, .path = settings.model_base_path});
  if (models.empty() && options.repository.config_file.empty())
    refuse_usage("name a model to serve, as in: sparseflow serve houses.model");
  if (options.host.empty()) refuse_usage("--host is empty. For every address of this machine, pass 0.0.0.0");
  options.limits.body_bytes = static_cast<size_t>(settings.body_megabytes * kBytesPerMegabyte);
  const auto buffered_bytes = static_cast<size_t>(settings.buffered_megabytes * kBytesPerMegabyte);
  options.limits.buffered_bytes = std::max(buffered_bytes, options.limits.body_bytes);
  return options;
}

void announce(const serve::Server& server, const Invocation& invocation) {
  const std::optional<int> grpc_port = server.grpc_port();
  if (invocation.wants_json) {
    const Json grpc = grpc_port ? Json(*grpc_port) : Json();
    print(Json{{"host", server.address()}, {"rest_port", server.rest_port()}, {"grpc_port", grpc}}.dump() + "\n");
  } else if (!invocation.terminal.is_quiet) {
    const std::string grpc = grpc_port ? fmt::format(", and gRPC at {}:{}", server.address(), *grpc_port) : "";
    print(fmt::format("Serving at http://{}:{}/{}\n", server.address(), server.rest_port(), grpc));
  }
}

void run_serve(Invocation& invocation, const ServeSettings& settings) {
  ServerLog log(invocation.terminal.is_quiet);
  // It outlives the server, so a signal leaves time for the requests in flight.
  const StopRequest::Listener interrupt(&interrupt_request());
  {
    serve::Server server(server_options(settings, invocation.operands), log);
    server.load_models();
    announce(server, invocation);
    while (!interrupt.is_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  forget_interrupt();
}

// A second name for an option, which TensorFlow Serving has.
void add_alias(OptionList& options, const char* alias, const std::string& name) {
  Option option = *std::ranges::find(options.all(), name, &Option::name);
  option.name = alias;
  option.help = "The same as --" + name;
  option.get = [] { return std::string(); };
  options.add(std::move(option));
}

void declare_limits(OptionList& options, ServeSettings& settings) {
  constexpr double kMaxBodyMegabytes = 500;  // what a JsonDocument can hold
  constexpr double kMaxNesting = 250;        // within the rank that a tensor may have
  serve::Limits& limits = settings.server.limits;
  options.number("max-body-mb", settings.body_megabytes, Range::above(0, kMaxBodyMegabytes), "The largest request");
  options.number("max-buffered-mb", settings.buffered_megabytes, Range::above(0, 1e9),
                 "The most that large requests and answers may hold at once");
  options.number("max-nesting", limits.nesting, {2, kMaxNesting}, "How deep JSON may be nested");
  options.number("max-connections", limits.connections, Range::at_least(1), "How many clients may be connected");
  options.number("max-queue", limits.queue_length, Range::at_least(0), "How many requests may wait for a thread");
  options.number("timeout", limits.timeout_seconds, Range::above(0, 1e6), "Seconds for a slow or idle client");
}

}  // namespace

Command serve_command() {
  Command command{.name = "serve",
                  .summary = "Serve models behind TensorFlow Serving's REST and gRPC APIs",
                  .example = "sparseflow serve houses.model ranker=/models/ranker --grpc-port 8500",
                  .takes_model = false,
                  .operand_name = "PATH",
                  .operand_help = "A model file, a SavedModel, or a folder of numbered versions. NAME=PATH names it",
                  .needs_operands = false};
  const auto settings = std::make_shared<ServeSettings>();
  serve::ServerOptions& server = settings->server;
  OptionList& options = command.options;
  options.text("host", "ADDRESS", server.host, "Where to listen; 0.0.0.0 for every address");
  options.number("rest-port", server.rest_port, kPorts, "With 0, the system picks one");
  options.number("grpc-port", server.grpc_port, kPorts, "Also serve gRPC, on this port");
  options.number("poll", server.repository.poll_seconds, {-1, 1e6},
                 "Seconds between looks for new versions; 0 for none");
  declare_limits(options, *settings);

  options.text("model_name", "NAME", settings->model_name, "The name of the model at --model_base_path");
  options.text("model_base_path", "PATH", settings->model_base_path, "The same as a PATH");
  options.text("model_config_file", "FILE", server.repository.config_file,
               "Models, version policies and labels, in TensorFlow Serving's format");
  options.number("model_config_file_poll_wait_seconds", server.repository.config_poll_seconds, {0, 1e6},
                 "Seconds between readings of that file; 0 for only one");
  options.flag("allow_version_labels_for_unavailable_models", settings->unused_switch, "Is always on");
  options.flag("enable_grpc_healthcheck_service", settings->unused_switch, "Is always on");
  add_alias(options, "rest_api_port", "rest-port");
  add_alias(options, "port", "grpc-port");
  add_alias(options, "file_system_poll_wait_seconds", "poll");
  command.run = [settings](Invocation& invocation) { run_serve(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
