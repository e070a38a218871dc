#include "runtime/wire/proto.h"

#include <gtest/gtest.h>

#include "wire_support.h"

namespace sparseflow::wire {
namespace {

template <class T>
std::vector<T> repeated_numbers(const std::string& listing) {
  std::vector<T> numbers;
  for_each_field(bytes_of(listing), [&](Field& field) { field.append_to(numbers); });
  return numbers;
}

TEST(Proto, WritesEachWireType) {
  EXPECT_EQ(Message().add(1, 150).take(), bytes_of("08 96 01"));
  EXPECT_EQ(Message().add(1, -2).take(), bytes_of("08 fe ff ff ff ff ff ff ff ff 01"));
  EXPECT_EQ(Message().add(16, "hi").take(), bytes_of("82 01 02 'hi"));
  EXPECT_EQ(Message().add(2, 1.0F).take(), bytes_of("15 00 00 80 3f"));
  EXPECT_EQ(Message().add(2, 1.0).take(), bytes_of("11 00 00 00 00 00 00 f0 3f"));
  EXPECT_EQ(Message().add_fixed32(2, 0x01020304).take(), bytes_of("15 04 03 02 01"));
  EXPECT_EQ(Message().pack(4, std::vector{3, 270}).take(), bytes_of("22 03 03 8e 02"));
  EXPECT_EQ(Message().add_entry(1, "k", "").take(), bytes_of("0a 05 0a 01 'k 12 00"));
}

TEST(Proto, ZigzagAlternatesSigns) {
  const std::pair<int64_t, uint64_t> pairs[] = {
      {0, 0}, {-1, 1}, {1, 2}, {INT64_MAX, UINT64_MAX - 1}, {INT64_MIN, UINT64_MAX}};
  for (const auto& [value, encoded] : pairs) {
    EXPECT_EQ(to_zigzag(value), encoded);
    EXPECT_EQ(from_zigzag(encoded), value);
  }
}

TEST(Proto, OnlyAddWritesADefaultValue) {
  EXPECT_EQ(Message().set(1, 0).set(2, std::string()).pack(3, std::vector<int>()).take(), "");
  EXPECT_EQ(Message().add(1, 0).add(2, Message()).take(), bytes_of("08 00 12 00"));
}

TEST(Proto, SkipsOtherFieldsOfEveryWireType) {
  const std::string message = bytes_of("08 96 01  2a 01 'x  15 0 0 0 0  19 0 0 0 0 0 0 0 0  22 01 'y  2a 01 'z");
  EXPECT_EQ(bytes_fields(message, 5), (std::vector<std::string_view>{"x", "z"}));
  EXPECT_EQ(bytes_field(message, 5), "z");
  EXPECT_EQ(bytes_field(message, 6), "");
}

TEST(Proto, ReadsRepeatedNumbersPackedOrNot) {
  EXPECT_EQ(repeated_numbers<int>("08 01  0a 03 02 8e 02  08 04"), (std::vector{1, 2, 270, 4}));
  EXPECT_EQ(repeated_numbers<float>("0d 00 00 80 3f  0a 04 00 00 00 c0"), (std::vector{1.0F, -2.0F}));
}

TEST(Proto, RefusesAFieldThatIsCutOrOfTheWrongType) {
  for (const char* listing :
       {"08", "08 96", "0a 02 01", "0a 01 96", "00 01", "0f", "0d 00 00 80 3f", "08 ff ff ff ff ff ff ff ff ff ff 01",
        "88 80 80 80 10 01", "0a 81 80 80 80 10 01", "0b", "09 00"}) {
    EXPECT_TRUE(fails([&] { repeated_numbers<int>(listing); }, Code::InvalidArgument, {"does not parse"})) << listing;
  }
  EXPECT_TRUE(fails([] { repeated_numbers<float>("0a 03 00 00 80"); }, Code::InvalidArgument, {"cut short"}));
}

}  // namespace
}  // namespace sparseflow::wire
