#include "front/serve/http/connection.h"

#include <algorithm>
#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>
#include <ctime>
#include <new>
#include <utility>

namespace sparseflow::serve {
namespace {

using SocketError = boost::system::error_code;

constexpr size_t kSmallRead = 4 << 10;
constexpr size_t kLargeRead = 64 << 10;
// When the server stops, a request may be on its way on a connection that seems idle.
constexpr std::chrono::milliseconds kGraceWhenStopping(500);

// Each thread formats it once a second.
const char* http_date() {
  thread_local std::time_t formatted_time = 0;
  thread_local std::array<char, 32> text{};
  const std::time_t now = std::time(nullptr);
  if (std::exchange(formatted_time, now) == now) return text.data();
  std::tm parts{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

Connection::Connection(EventLoop& loop, Socket socket)
    : loop_(loop),
      shared_(loop.shared()),
      socket_(std::move(socket)),
      buffered_(shared_.buffered_bytes, shared_.options.limits.buffered_bytes) {
  loop_.add(*this);
}

Connection::~Connection() {
  loop_.remove(*this);
  if (count_ != nullptr) --*count_;
}

void Connection::start() {
  SocketError ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  socket_.non_blocking(true, ignored);
  const int limit = shared_.options.limits.connections;
  count_ = &shared_.admitted;
  if (++*count_ <= limit) {
    await_request();
    return;
  }
  --*count_;
  count_ = &shared_.turned_away;
  ++*count_;
  refuse_and_close(kHttpUnavailable,
                   "the server has " + std::to_string(limit) + " connections, which is the limit of --max-connections");
}

void Connection::await_request() {
  stage_ = Stage::Idle;
  deadline_ = HttpClock::now() + shared_.timeout();
  if (loop_.is_stopping()) hasten_if_idle();
  parser_.emplace(exchange_.request, buffered_, shared_.options.limits.body_bytes);
  has_sent_continue_ = false;
  parse();
}

void Connection::read() {
  const size_t wanted = parser_->is_header_done() ? kLargeRead : kSmallRead;
  socket_.async_read_some(input_.prepare(wanted), [self = shared_from_this()](const SocketError& error, size_t bytes) {
    self->input_.commit(bytes);
    if (self->is_late_) {
      self->refuse_and_close(kHttpBadRequest, "the request did not arrive within the time of --timeout");
    } else if (!error) {
      self->parse();
    }
  });
}

void Connection::parse() {
  if (stage_ == Stage::Idle) {
    // Some clients end a body with a line break that its length does not count.
    const std::string_view text(static_cast<const char*>(input_.data().data()), input_.size());
    input_.consume(std::min(text.find_first_not_of("\r\n"), text.size()));
    if (input_.size() > 0) {
      stage_ = Stage::Reading;
      deadline_ = HttpClock::now() + shared_.timeout();
    }
  }
  SocketError error;
  while (input_.size() > 0 && !parser_->is_done() && !error) input_.consume(parser_->put(input_.data(), error));
  // The parser limits the header, but not the line before a chunk.
  const bool needs_more = error == boost::beast::http::error::need_more;
  if (needs_more && input_.size() > RequestParser::kMaxHeaderBytes) error = boost::beast::http::error::header_limit;
  if (error && error != boost::beast::http::error::need_more) {
    refuse_unparsed(error);
    return;
  }
  if (parser_->is_done()) {
    stage_ = Stage::Answering;
    exchange_.request.arrival = HttpClock::now();
    loop_.answer_soon(shared_from_this());
    return;
  }
  if (parser_->is_header_done() && parser_->expects_continue() && !std::exchange(has_sent_continue_, true)) {
    // Nothing else is being sent, so these few bytes fit, unless the client has left earlier answers unread.
    constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    if (socket_.write_some(asio::buffer(kContinue), error) != kContinue.size()) return;
  }
  read();
}

void Connection::refuse_unparsed(const SocketError& error) {
  using Cause = boost::beast::http::error;
  if (error == Cause::body_limit) {
    refuse_and_close(kHttpTooLarge, "the body has over " + std::to_string(shared_.options.limits.body_bytes) +
                                        " bytes, which is the limit of --max-body-mb");
  } else if (error == Cause::header_limit) {
    refuse_and_close(kHttpTooLarge, "the header has over " + std::to_string(RequestParser::kMaxHeaderBytes) + " bytes");
  } else if (error == Cause::bad_alloc) {
    refuse_and_close(kHttpUnavailable, "large requests hold all the memory of --max-buffered-mb. Try again soon");
  } else {
    refuse_and_close(kHttpBadRequest, "the request is not valid HTTP/1.1: " + error.message());
  }
}

void Connection::refuse_and_close(int status, std::string_view message) {
  is_refused_ = true;
  exchange_.response = shared_.handler.refusal(status, message);
  respond();
}

void Connection::respond_or_submit() {
  if (exchange_.response) {
    respond();
    return;
  }
  // The job hands its ownership back, so that the connection is destroyed on its own thread.
  const bool is_submitted = shared_.options.try_submit([self = shared_from_this()]() mutable {
    try {
      self->shared_.handler.answer(self->exchange_);
    } catch (const std::bad_alloc&) {
      self->exchange_.response = HttpResponse{.status = kHttpUnavailable};
    }
    const LoopExecutor executor = self->loop_.executor();
    asio::post(executor, [owner = std::move(self)] { owner->respond(); });
  });
  if (is_submitted) return;
  exchange_.response =
      shared_.handler.refusal(kHttpUnavailable, "as many requests are waiting as --max-queue allows. Try again soon");
  respond();
}

void Connection::write_head(const HttpResponse& response) {
  const boost::beast::string_view reason = obsolete_reason(boost::beast::http::int_to_status(response.status));
  head_.assign("HTTP/1.1 ").append(std::to_string(response.status)).append(" ").append(reason.data(), reason.size());
  head_.append("\r\nDate: ").append(http_date());
  head_.append("\r\nContent-Type: ").append(response.content_type);
  head_.append("\r\nContent-Length: ").append(std::to_string(response.body.size()));
  if (!response.allowed_methods.empty()) head_.append("\r\nAllow: ").append(response.allowed_methods);
  if (!keeps_alive_) {
    head_.append("\r\nConnection: close");
  } else if (parser_->is_http_1_0()) {
    head_.append("\r\nConnection: keep-alive");
  }
  head_.append("\r\n\r\n");
}

void Connection::respond() {
  HttpResponse& response = *exchange_.response;
  stage_ = Stage::Writing;
  deadline_ = HttpClock::now() + shared_.timeout();
  keeps_alive_ = !is_refused_ && !loop_.is_stopping() && parser_->keep_alive();
  write_head(response);
  if (!is_refused_ && exchange_.request.method == "HEAD") response.body.clear();
  if (exchange_.request.body.capacity() > kSmallRead) std::string().swap(exchange_.request.body);
  buffered_.set(response.body.size());
  const std::array<asio::const_buffer, 2> parts = {asio::buffer(head_), asio::buffer(response.body)};
  asio::async_write(socket_, parts, [self = shared_from_this()](const SocketError& error, size_t /*bytes*/) {
    if (!error) self->after_response();
  });
}

void Connection::after_response() {
  // More would use up the descriptors that the admitted connections need.
  constexpr int kMaxTurnedAway = 256;
  exchange_.response.reset();
  buffered_.set(0);
  if (input_.capacity() >= kLargeRead) input_.shrink_to_fit();
  if (keeps_alive_) {
    await_request();
    return;
  }
  const bool may_send_more = is_refused_ || parser_->keep_alive();
  if (may_send_more && shared_.turned_away <= kMaxTurnedAway) linger();
}

// Closing a socket that has unread input resets it, and the client would lose the answer. So the input is read first.
void Connection::linger() {
  constexpr HttpClock::duration kLongest = std::chrono::seconds(5);
  stage_ = Stage::Lingering;
  deadline_ = HttpClock::now() + std::min(kLongest, shared_.timeout());
  if (loop_.is_stopping()) hasten_if_idle();
  SocketError ignored;
  socket_.shutdown(Socket::shutdown_send, ignored);
  input_.clear();
  discard_input();
}

void Connection::discard_input() {
  socket_.async_read_some(input_.prepare(kLargeRead), [self = shared_from_this()](const SocketError& error, size_t) {
    if (!error) self->discard_input();
  });
}

void Connection::hasten_if_idle() {
  if (stage_ == Stage::Idle || stage_ == Stage::Lingering)
    deadline_ = std::min(deadline_, HttpClock::now() + kGraceWhenStopping);
}

void Connection::check_deadline(HttpClock::time_point now) {
  if (stage_ == Stage::Answering || now < deadline_) return;
  SocketError ignored;
  // If the server itself was held up, the request may be there already.
  if (stage_ == Stage::Idle && socket_.available(ignored) > 0) return;
  if (stage_ == Stage::Reading) {
    is_late_ = true;
    socket_.cancel(ignored);
  } else {
    socket_.close(ignored);
  }
}

}  // namespace sparseflow::serve
