// A server on gRPC's core API, which needs neither protobuf nor generated code.
//
// One thread takes the events of one completion queue. A call goes through three batches: it arrives, its message is
// received, and its reply is sent. Only that thread touches gRPC's objects: a reply from another thread is handed to
// it.

#include "front/serve/grpc/grpc_server.h"

#include <grpc/byte_buffer.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

namespace sparseflow::serve {
namespace {

using Clock = std::chrono::steady_clock;

std::string_view view_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

// Nothing if it cannot be read.
std::optional<std::string> bytes_of(grpc_byte_buffer* buffer) {
  std::string bytes;
  bytes.reserve(grpc_byte_buffer_length(buffer));
  grpc_byte_buffer_reader reader;
  if (grpc_byte_buffer_reader_init(&reader, buffer) == 0) return std::nullopt;
  for (grpc_slice* slice = nullptr; grpc_byte_buffer_reader_peek(&reader, &slice) != 0;) bytes += view_of(*slice);
  grpc_byte_buffer_reader_destroy(&reader);
  return bytes;
}

// The slice owns the text, so that a large reply is not copied by an allocator that aborts when memory runs out.
grpc_slice slice_of(std::string text) {
  auto* const owned = new std::string(std::move(text));
  const auto release = [](void* held) { delete static_cast<std::string*>(held); };
  return grpc_slice_new_with_user_data(owned->data(), owned->size(), release, owned);
}

// gRPC's conversion saturates, so no deadline at all becomes one that is weeks away.
Clock::time_point time_point_of(gpr_timespec deadline) {
  const gpr_timespec left = gpr_time_sub(deadline, gpr_now(deadline.clock_type));
  return Clock::now() + std::chrono::milliseconds(gpr_time_to_millis(left));
}

struct Call {
  enum class Stage { Arriving, Receiving, Answering, Sending };

  Call() {
    grpc_call_details_init(&details);
    grpc_metadata_array_init(&metadata);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    grpc_byte_buffer_destroy(buffer);
    grpc_call_details_destroy(&details);
    grpc_metadata_array_destroy(&metadata);
    if (call != nullptr) grpc_call_unref(call);
  }

  Stage stage = Stage::Arriving;
  std::list<Call>::iterator place;
  Clock::time_point deadline = Clock::time_point::max();
  grpc_call* call = nullptr;
  grpc_call_details details;
  grpc_metadata_array metadata;
  grpc_byte_buffer* buffer = nullptr;  // the request, and later the response
  int was_cancelled = 0;
  GrpcReply reply;  // under the server's mutex
};

class CoreServer final : public GrpcServer {
 public:
  CoreServer(const Limits& limits, GrpcHandler handler)
      : limits_(limits),
        timeout_(std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(limits.timeout_seconds))),
        handler_(std::move(handler)) {
    grpc_init();
    queue_ = grpc_completion_queue_create_for_next(nullptr);
    server_ = create_server();
    grpc_server_register_completion_queue(server_, queue_, nullptr);
  }
  CoreServer(const CoreServer&) = delete;
  CoreServer& operator=(const CoreServer&) = delete;

  ~CoreServer() override {
    if (thread_.joinable()) {
      stop_accepting();
      thread_.join();
    }
    grpc_server_destroy(server_);
    grpc_completion_queue_shutdown(queue_);
    while (next_event(std::chrono::seconds(1)).type != GRPC_QUEUE_SHUTDOWN) continue;
    grpc_completion_queue_destroy(queue_);
    grpc_shutdown_blocking();
  }

  bool start(const std::string& address) {
    grpc_server_credentials* const credentials = grpc_insecure_server_credentials_create();
    port_ = grpc_server_add_http2_port(server_, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    if (port_ == 0) return false;
    grpc_server_start(server_);
    thread_ = std::thread([this] { run(); });
    return true;
  }

  int port() const override { return port_; }

  void stop_accepting() override {
    const std::lock_guard lock(mutex_);
    is_asked_to_stop_ = true;
  }

 private:
  grpc_server* create_server() const {
    const auto integer = [](const char* key, size_t value) {
      grpc_arg argument{.type = GRPC_ARG_INTEGER, .key = const_cast<char*>(key)};
      argument.value.integer = static_cast<int>(std::min<size_t>(value, INT32_MAX));
      return argument;
    };
    grpc_resource_quota* const quota = grpc_resource_quota_create("sparseflow");
    grpc_resource_quota_resize(quota, limits_.buffered_bytes + limits_.body_bytes);
    grpc_arg quota_argument{.type = GRPC_ARG_POINTER, .key = const_cast<char*>(GRPC_ARG_RESOURCE_QUOTA)};
    quota_argument.value.pointer = {quota, grpc_resource_quota_arg_vtable()};
    const auto timeout_ms = static_cast<size_t>(std::chrono::ceil<std::chrono::milliseconds>(timeout_).count());
    std::array arguments = {quota_argument, integer(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, limits_.body_bytes),
                            integer(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
                            integer(GRPC_ARG_MAX_CONCURRENT_STREAMS, limits_.connections),
                            integer(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, timeout_ms),
                            // Or else a second server on the port would silently get half of the calls.
                            integer(GRPC_ARG_ALLOW_REUSEPORT, 0)};
    const grpc_channel_args channel_arguments{arguments.size(), arguments.data()};
    grpc_server* const server = grpc_server_create(&channel_arguments, nullptr);
    grpc_resource_quota_unref(quota);
    return server;
  }

  grpc_event next_event(std::chrono::milliseconds wait) {
    const gpr_timespec end =
        gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(wait.count(), GPR_TIMESPAN));
    return grpc_completion_queue_next(queue_, end, nullptr);
  }

  void run() {
    constexpr std::chrono::milliseconds kSweepPeriod(100);
    constexpr int kExpectedCalls = 16;
    for (int call = 0; call < kExpectedCalls; ++call) expect_call();
    Clock::time_point sweep_time = Clock::now();
    bool has_shut_down = false;
    while (!has_shut_down || !calls_.empty()) {
      const grpc_event event = next_event(kSweepPeriod);
      if (event.type == GRPC_OP_COMPLETE && event.tag == this) {
        has_shut_down = true;
      } else if (event.type == GRPC_OP_COMPLETE) {
        advance(*static_cast<Call*>(event.tag), event.success != 0);
      }
      if (Clock::now() < sweep_time) continue;
      sweep_time = Clock::now() + kSweepPeriod;
      sweep();
    }
  }

  void expect_call() {
    if (stop_time_) return;
    Call& call = calls_.emplace_front();
    call.place = calls_.begin();
    ++expected_;
    grpc_server_request_call(server_, &call.call, &call.details, &call.metadata, queue_, queue_, &call);
  }

  void advance(Call& call, bool has_succeeded) {
    if (call.stage == Call::Stage::Arriving) --expected_;
    if (call.stage == Call::Stage::Answering) {
      send(call, take_reply(call));
    } else if (!has_succeeded || call.stage == Call::Stage::Sending) {
      calls_.erase(call.place);
    } else if (call.stage == Call::Stage::Arriving) {
      expect_call();
      receive(call);
    } else {
      hand_over(call);
    }
  }

  void receive(Call& call) {
    if (calls_.size() - expected_ > static_cast<size_t>(limits_.connections)) {
      send(call, {GRPC_STATUS_UNAVAILABLE, "the server has as many calls open as --max-connections allows"});
      return;
    }
    call.stage = Call::Stage::Receiving;
    call.deadline = Clock::now() + timeout_;
    grpc_op operation{.op = GRPC_OP_RECV_MESSAGE};
    operation.data.recv_message.recv_message = &call.buffer;
    grpc_call_start_batch(call.call, &operation, 1, &call, nullptr);
  }

  void hand_over(Call& call) {
    try {
      std::optional<std::string> message = call.buffer != nullptr ? bytes_of(call.buffer) : std::nullopt;
      if (!message) {
        send(call, {GRPC_STATUS_INTERNAL, "the call has no readable request"});
        return;
      }
      GrpcRequest request{.method = std::string(view_of(call.details.method)),
                          .message = std::move(*message),
                          .is_compressed = call.buffer->data.raw.compression != GRPC_COMPRESS_NONE,
                          .arrival = Clock::now(),
                          .deadline = time_point_of(call.details.deadline)};
      grpc_byte_buffer_destroy(std::exchange(call.buffer, nullptr));
      call.stage = Call::Stage::Answering;
      call.deadline = Clock::time_point::max();
      handler_(std::move(request), [this, &call](GrpcReply reply) { give_reply(call, std::move(reply)); });
    } catch (const std::bad_alloc&) {
      send(call, {GRPC_STATUS_UNAVAILABLE, "out of memory"});
    }
  }

  // On any thread. An empty batch completes at once, which wakes the queue's thread.
  void give_reply(Call& call, GrpcReply reply) {
    const std::lock_guard lock(mutex_);
    call.reply = std::move(reply);
    grpc_call_start_batch(call.call, nullptr, 0, &call, nullptr);
  }

  GrpcReply take_reply(Call& call) {
    const std::lock_guard lock(mutex_);
    return std::move(call.reply);
  }

  void send(Call& call, GrpcReply reply) {
    // Clients refuse metadata of over 8 KB, and a byte may take three.
    constexpr size_t kMaxErrorBytes = 2000;
    const bool has_response = reply.code == GRPC_STATUS_OK;
    if (!has_response) reply.message.resize(std::min(reply.message.size(), kMaxErrorBytes));
    grpc_slice slice = slice_of(std::move(reply.message));
    grpc_byte_buffer_destroy(
        std::exchange(call.buffer, has_response ? grpc_raw_byte_buffer_create(&slice, 1) : nullptr));

    std::array<grpc_op, 4> operations = {{{.op = GRPC_OP_SEND_INITIAL_METADATA},
                                          {.op = GRPC_OP_RECV_CLOSE_ON_SERVER},
                                          {.op = GRPC_OP_SEND_STATUS_FROM_SERVER},
                                          {.op = GRPC_OP_SEND_MESSAGE}}};
    operations[1].data.recv_close_on_server.cancelled = &call.was_cancelled;
    operations[2].data.send_status_from_server = {.status = static_cast<grpc_status_code>(reply.code),
                                                  .status_details = has_response ? nullptr : &slice};
    operations[3].data.send_message.send_message = call.buffer;
    call.stage = Call::Stage::Sending;
    call.deadline = Clock::now() + timeout_;
    grpc_call_start_batch(call.call, operations.data(), operations.size() - (has_response ? 0 : 1), &call, nullptr);
    grpc_slice_unref(slice);
  }

  // Ends the calls of slow clients, and takes the steps of a shutdown.
  void sweep() {
    // For the calls that were on their way when the server said that it was going.
    constexpr std::chrono::seconds kGrace(1);
    const Clock::time_point now = Clock::now();
    for (Call& call : calls_) {
      if (now < call.deadline) continue;
      call.deadline = Clock::time_point::max();
      grpc_call_cancel_with_status(call.call, GRPC_STATUS_DEADLINE_EXCEEDED, "the client was too slow", nullptr);
    }
    // A client that never answers the farewell would keep its connection for a long time.
    if (stop_time_ && calls_.empty() && now - *stop_time_ > kGrace) grpc_server_cancel_all_calls(server_);
    const std::lock_guard lock(mutex_);
    if (!is_asked_to_stop_ || stop_time_) return;
    stop_time_ = now;
    grpc_server_shutdown_and_notify(server_, queue_, this);
  }

  const Limits limits_;
  const Clock::duration timeout_;
  const GrpcHandler handler_;
  grpc_completion_queue* queue_;
  grpc_server* server_;
  int port_ = 0;
  std::thread thread_;

  // These belong to the queue's thread.
  std::list<Call> calls_;
  size_t expected_ = 0;  // those of the calls that have not arrived
  std::optional<Clock::time_point> stop_time_;

  std::mutex mutex_;
  bool is_asked_to_stop_ = false;
};

}  // namespace

extern "C" StartGrpcServer sparseflow_start_grpc_server_2;

GrpcServer* sparseflow_start_grpc_server_2(const std::string& address, const Limits& limits, GrpcHandler handler) {
  auto server = std::make_unique<CoreServer>(limits, std::move(handler));
  return server->start(address) ? server.release() : nullptr;
}

}  // namespace sparseflow::serve
