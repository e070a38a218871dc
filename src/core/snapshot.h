#pragma once

#include <vector>

#include "core/bytes.h"

namespace sparseflow {

// Writes or reads the state of a computation, so that one list of members serves both ways: state(weights, epoch).
// It takes plain values, lists, and classes with a method transfer(Snapshot&).
class Snapshot {
 public:
  explicit Snapshot(ByteWriter& writer) : writer_(&writer) {}
  explicit Snapshot(ByteReader& reader) : reader_(&reader) {}

  template <class... T>
  void operator()(T&... values) {
    (move(values), ...);
  }

 private:
  template <class T>
  void move(T& value) {
    if constexpr (requires { value.transfer(*this); }) {
      value.transfer(*this);
    } else if constexpr (std::is_same_v<T, bool>) {
      reader_ != nullptr ? void(value = reader_->flag()) : writer_->flag(value);
    } else if constexpr (PlainValue<T>) {
      reader_ != nullptr ? reader_->fill(std::span(&value, 1)) : writer_->value(value);
    } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
      std::vector<uint8_t> flags(value.begin(), value.end());
      move(flags);
      value.assign(flags.begin(), flags.end());
    } else if constexpr (PlainValue<typename T::value_type>) {
      if (reader_ == nullptr) return writer_->values(value);
      value.resize(reader_->count(sizeof(typename T::value_type)));
      reader_->fill(std::span(value.data(), value.size()));
    } else {
      reader_ != nullptr ? value.resize(reader_->count()) : writer_->count(value.size());
      for (auto& element : value) move(element);
    }
  }

  ByteWriter* writer_ = nullptr;
  ByteReader* reader_ = nullptr;
};

}  // namespace sparseflow
