#pragma once

#include "front/serve/catalog.h"
#include "front/serve/grpc/grpc_server.h"
#include "front/serve/limits.h"

// TensorFlow Serving's PredictionService and ModelService, and gRPC's health check, from a request's bytes to a
// response's.

namespace sparseflow::serve {

// Whether it only asks how the server is. Such a call must work even when every worker is busy.
bool is_probe(const GrpcRequest& call);

// A failure is a reply too.
GrpcReply answer_grpc(const Catalog& catalog, const Limits& limits, GrpcRequest call);

}  // namespace sparseflow::serve
