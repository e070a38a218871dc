#pragma once

#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace sparseflow {

// The element of a string tensor, laid out as TensorFlow's TF_TString: 24 bytes, of which all zero is the empty string.
class TString {
 public:
  TString() = default;
  TString(std::string_view text);
  TString(const std::string& text) : TString(std::string_view(text)) {}
  TString(const char* text) : TString(std::string_view(text)) {}
  TString(const TString& other) : TString(other.view()) {}
  TString(TString&& other) noexcept { std::swap(words_, other.words_); }
  TString& operator=(TString other) noexcept {
    std::swap(words_, other.words_);
    return *this;
  }
  ~TString() {
    if (kind() == kHeap) release();
  }

  std::string_view view() const {
    const char* cell = reinterpret_cast<const char*>(words_);
    if (kind() == kInline) return {cell + 1, static_cast<size_t>(words_[0] & 0xff) >> 2};
    if (kind() == kOffset) return {cell + (words_[0] >> 32), static_cast<size_t>(words_[0] & 0xffffffff) >> 2};
    return {reinterpret_cast<const char*>(words_[kind() == kHeap ? 2 : 1]), words_[0] >> 2};
  }
  operator std::string_view() const { return view(); }

  friend bool operator==(const TString& a, const TString& b) { return a.view() == b.view(); }
  friend std::ostream& operator<<(std::ostream& out, const TString& text);

 private:
  enum Kind { kInline, kHeap, kOffset, kView };
  Kind kind() const { return static_cast<Kind>(words_[0] & 3); }
  void release();

  uint64_t words_[3] = {};
};

}  // namespace sparseflow
