#include "front/serve/server.h"

#include <atomic>
#include <system_error>
#include <utility>

#include "base/core/fail.h"
#include "base/platform/file.h"
#include "base/platform/own_module.h"
#include "front/serve/buffered_bytes.h"
#include "front/serve/grpc_api.h"
#include "front/serve/repository.h"
#include "front/serve/rest_api.h"
#include "front/serve/work_queue.h"
#include "sparseflow/core/threads.h"

namespace sparseflow::serve {
namespace {

// More than there are cores, so that a few long requests do not hold up all the short ones.
int worker_count() { return thread_count() + 2; }

StartGrpcServer* load_grpc_module() {
  constexpr const char* kName = "libsparseflow-grpc.so";
  const ModuleFunction start = load_module_function(kName, kStartGrpcServerName);
  if (start.address != nullptr) return reinterpret_cast<StartGrpcServer*>(start.address);
  if (!start.failure.empty()) fail(Code::FailedPrecondition, "cannot load gRPC: {}", start.failure);
  fail(Code::Unimplemented, "this sparseflow serves only REST, since there is no {}. For gRPC, build it from source",
       kName);
}

}  // namespace

struct Server::Parts {
  Parts(const ServerOptions& options, Monitor& monitor)
      : limits(options.limits),
        repository(options.repository, limits, monitor),
        rest_api(repository.catalog(), limits),
        queue(worker_count(), limits.queue_length) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    if (grpc) grpc->stop_accepting();
    if (http) http->stop();
    grpc.reset();
    queue.finish();
  }

  void take_grpc_call(GrpcRequest request, const std::function<void(GrpcReply)>& reply) {
    constexpr auto kUnavailable = static_cast<int>(Code::Unavailable);
    if (is_probe(request)) {
      reply(answer_grpc(*repository.catalog().get(), limits, std::move(request)));
      return;
    }
    const auto held = std::make_shared<BufferedBytes>(grpc_bytes, limits.buffered_bytes);
    if (!held->set(request.message.size())) {
      reply({kUnavailable, "large requests hold all the memory of --max-buffered-mb"});
      return;
    }
    const bool is_submitted = queue.try_submit([this, reply, held, call = std::move(request)]() mutable {
      GrpcReply answer{.code = kUnavailable};
      try {
        answer = answer_grpc(*repository.catalog().get(), limits, std::move(call));
      } catch (const std::bad_alloc&) {
        // There is no memory for a message, but the call must end.
      }
      held->set(0);
      reply(std::move(answer));
    });
    if (!is_submitted) reply({kUnavailable, "as many requests are waiting as --max-queue allows"});
  }

  const Limits limits;
  Repository repository;
  const RestApi rest_api;
  std::atomic<size_t> grpc_bytes = 0;
  WorkQueue queue;
  std::unique_ptr<HttpServer> http;
  std::unique_ptr<GrpcServer> grpc;
};

Server::Server(const ServerOptions& options, Monitor& monitor) : parts_(std::make_unique<Parts>(options, monitor)) {
  allow_most_open_files();
  Parts& parts = *parts_;
  try {
    const auto submit = [&parts](std::function<void()> job) { return parts.queue.try_submit(std::move(job)); };
    parts.http =
        HttpServer::start({options.host, options.rest_port, thread_count(), options.limits, submit}, parts.rest_api);
  } catch (const std::system_error& error) {
    fail(Code::Unavailable, "cannot listen on port {} of {}: {}. See --rest-port and --host", options.rest_port,
         options.host, error.code().message());
  }
  if (!options.grpc_port) return;
  const auto take_call = [&parts](GrpcRequest request, const std::function<void(GrpcReply)>& reply) {
    parts.take_grpc_call(std::move(request), reply);
  };
  parts.grpc.reset(load_grpc_module()(fmt::format("{}:{}", address(), *options.grpc_port), options.limits, take_call));
  if (!parts.grpc)
    fail(Code::Unavailable, "cannot listen on port {} of {}. See --grpc-port", *options.grpc_port, address());
}

Server::~Server() = default;

void Server::load_models() { parts_->repository.load_and_watch(); }

std::string Server::address() const {
  const std::string numeric = parts_->http->address();
  return numeric.find(':') == std::string::npos ? numeric : "[" + numeric + "]";
}

int Server::rest_port() const { return parts_->http->port(); }

std::optional<int> Server::grpc_port() const {
  if (!parts_->grpc) return std::nullopt;
  return parts_->grpc->port();
}

}  // namespace sparseflow::serve
