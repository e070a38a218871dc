#pragma once

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <cstdint>
#include <new>
#include <string>
#include <string_view>

#include "front/serve/buffered_bytes.h"
#include "front/serve/http/http_server.h"

// Reads one request with Beast's parser, and keeps only the headers that matter here.

namespace sparseflow::serve {

class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  static constexpr uint32_t kMaxHeaderBytes = 64 << 10;

  RequestParser(HttpRequest& request, BufferedBytes& buffered, size_t max_body_bytes)
      : request_(request), buffered_(buffered), max_body_bytes_(max_body_bytes) {
    header_limit(kMaxHeaderBytes);
    body_limit(max_body_bytes);
  }

  bool is_http_1_0() const { return is_http_1_0_; }
  // Whether the client holds its body back until it is told to send it.
  bool expects_continue() const { return expects_continue_; }

 private:
  using Text = boost::beast::string_view;
  using ErrorCode = boost::beast::error_code;

  // A client that takes the server for a proxy sends a whole URL.
  static std::string_view without_origin(std::string_view target) {
    constexpr std::string_view kAfterScheme = "://";
    const size_t scheme_end = target.starts_with('/') ? std::string_view::npos : target.find(kAfterScheme);
    if (scheme_end == std::string_view::npos) return target;
    const size_t path = target.find_first_of("/?", scheme_end + kAfterScheme.size());
    return path != std::string_view::npos && target[path] == '/' ? target.substr(path) : "/";
  }

  void on_request_impl(boost::beast::http::verb /*method*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    request_.method.assign(method.data(), method.size());
    request_.target.assign(without_origin({target.data(), target.size()}));
    request_.body.clear();
    request_.is_gzipped = false;
    is_http_1_0_ = version == 10;
  }

  // Trailers are ignored. Only later versions of Beast have this function, so it is not marked as an override.
  void on_trailer_field_impl(boost::beast::http::field /*name*/, Text /*spelling*/, Text /*value*/,
                             ErrorCode& /*error*/) {}

  void on_field_impl(boost::beast::http::field name, Text /*spelling*/, Text value, ErrorCode& /*error*/) override {
    using boost::beast::iequals;
    using boost::beast::http::field;
    if (name == field::expect) {
      expects_continue_ = iequals(value, "100-continue") && !is_http_1_0_;
    } else if (name == field::transfer_encoding) {
      has_unknown_encoding_ |= !iequals(value, "chunked");
    } else if (name == field::content_encoding) {
      // Any other is ignored, since some clients name a character set here.
      request_.is_gzipped = iequals(value, "gzip") || iequals(value, "x-gzip") || iequals(value, "deflate");
    }
  }

  // Beast would take such a request to have no body, and its body for the next request.
  void on_header_impl(ErrorCode& error) override {
    if (has_unknown_encoding_) error = boost::beast::http::error::bad_transfer_encoding;
  }

  void on_body_init_impl(const boost::optional<uint64_t>& length, ErrorCode& /*error*/) override {
    if (length) max_body_bytes_ = *length;
  }

  // Memory follows the bytes that have come, and not the length that is claimed.
  size_t on_body_impl(Text bytes, ErrorCode& error) override {
    const size_t size = request_.body.size() + bytes.size();
    try {
      if (size > request_.body.capacity()) grow_body(size);
      request_.body.append(bytes.data(), bytes.size());
    } catch (const std::bad_alloc&) {
      error = boost::beast::http::error::bad_alloc;
    }
    return bytes.size();
  }

  // Into a new string, since reserve() on the old one would round up to twice its capacity.
  void grow_body(size_t size) {
    const size_t capacity = std::max(size, std::min(2 * size, max_body_bytes_));
    if (!buffered_.set(capacity)) throw std::bad_alloc();
    std::string larger;
    larger.reserve(capacity);
    larger.append(request_.body);
    request_.body.swap(larger);
  }

  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}

  HttpRequest& request_;
  BufferedBytes& buffered_;
  size_t max_body_bytes_;
  bool is_http_1_0_ = false;
  bool expects_continue_ = false;
  bool has_unknown_encoding_ = false;
};

}  // namespace sparseflow::serve
