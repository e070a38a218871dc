#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "front/serve/limits.h"

// Unary gRPC calls as bytes. It is all that the program knows of libsparseflow-grpc.so, which it loads only for
// --grpc-port, since gRPC takes longer to load than most commands take to run.

namespace sparseflow::serve {

struct GrpcRequest {
  // The call's path, as "/tensorflow.serving.PredictionService/Predict".
  std::string method;
  std::string message;
  // With gzip or deflate. gRPC would unpack it without a limit, so that is left to the handler.
  bool is_compressed = false;
  std::chrono::steady_clock::time_point arrival;
  // After it, the client no longer waits.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

struct GrpcReply {
  // gRPC's status codes are those of sparseflow::Code.
  int code = 0;
  // The response, or else what went wrong.
  std::string message;
};

// It must not block. It calls `reply` once, from any thread.
using GrpcHandler = std::function<void(GrpcRequest request, std::function<void(GrpcReply)> reply)>;

class GrpcServer {
 public:
  virtual ~GrpcServer() = default;

  virtual int port() const = 0;
  // Takes no more calls. The destructor waits for those that it has taken.
  virtual void stop_accepting() = 0;
};

// The module's one function. `address` is as "127.0.0.1:8500". It gives null if it cannot listen there.
using StartGrpcServer = GrpcServer*(const std::string& address, const Limits& limits, GrpcHandler handler);
inline constexpr const char* kStartGrpcServerName = "sparseflow_start_grpc_server_2";

}  // namespace sparseflow::serve
