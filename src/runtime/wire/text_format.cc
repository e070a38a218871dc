#include "runtime/wire/text_format.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/proto.h"
#include "runtime/wire/text_scanner.h"
#include "runtime/wire/text_schema.h"

namespace sparseflow::wire {
namespace {

// Decimal, hexadecimal or octal, as in C. A uint64 comes back with the same bits.
std::optional<int64_t> parse_text_integer(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  if (is_negative) word.remove_prefix(1);
  int base = word.starts_with('0') ? 8 : 10;
  if (word.starts_with("0x") || word.starts_with("0X")) {
    word.remove_prefix(2);
    base = 16;
  }
  uint64_t size = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), size, base);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  if (is_negative && size > uint64_t{INT64_MAX} + 1) return std::nullopt;
  return static_cast<int64_t>(is_negative ? 0 - size : size);
}

// It may end in the f of C's floats.
std::optional<double> parse_text_float(std::string_view word) {
  if (const std::optional<double> number = parse_double(word)) return number;
  if (!word.ends_with('f') && !word.ends_with('F')) return std::nullopt;
  return parse_double(word.substr(0, word.size() - 1));
}

std::optional<bool> parse_text_bool(std::string_view word) {
  if (word == "true" || word == "True" || word == "t" || word == "1") return true;
  if (word == "false" || word == "False" || word == "f" || word == "0") return false;
  return std::nullopt;
}

std::optional<int64_t> parse_text_enum(std::string_view word) {
  if (const std::optional<int64_t> number = find_enum_value(word)) return number;
  return parse_text_integer(word);
}

// A recursive descent. Wherever a schema is null, the text is only checked for its syntax and nothing is written.
class TextConverter {
 public:
  TextConverter(std::string_view text, const std::string& source) : scanner_(text, source) {}

  std::string whole(const MessageSchema* schema) {
    std::string bytes;
    while (!scanner_.is_at_end()) add_field(schema, bytes);
    return bytes;
  }

 private:
  // The limit of protobuf's own parsers. It keeps a file from overflowing the stack.
  static constexpr int kMaxDepth = 100;

  bool is_at_message() const { return scanner_.peek() == '{' || scanner_.peek() == '<'; }

  std::string nested_message(const MessageSchema* schema) {
    const bool has_angle_brackets = scanner_.accept('<');
    if (!has_angle_brackets) scanner_.expect('{');
    ++depth_;
    if (depth_ > kMaxDepth) scanner_.refuse_token(fmt::format("messages are nested over {} deep", kMaxDepth));
    const char closing_mark = has_angle_brackets ? '>' : '}';
    std::string bytes;
    while (scanner_.peek() != closing_mark && !scanner_.is_at_end()) add_field(schema, bytes);
    scanner_.expect(closing_mark);
    --depth_;
    return bytes;
  }

  void add_field(const MessageSchema* schema, std::string& bytes) {
    if (scanner_.accept('[')) {
      add_expanded_any(schema, bytes);
    } else {
      add_values(field_named(schema, scanner_.word()), bytes);
    }
    if (!scanner_.accept(',')) scanner_.accept(';');
  }

  const FieldSchema* field_named(const MessageSchema* schema, std::string_view name) const {
    if (schema == nullptr) return nullptr;
    const auto found = std::ranges::find(schema->fields, name, &FieldSchema::name);
    if (found == schema->fields.end())
      scanner_.refuse_token(fmt::format("a {} has no field {}", schema->name, quote(name)));
    return found->type == FieldType::Skipped ? nullptr : &*found;
  }

  // An Any may be written as the message that it holds: [type.googleapis.com/tensorflow.AssetFileDef] { ... }
  void add_expanded_any(const MessageSchema* schema, std::string& bytes) {
    if (schema != nullptr && schema->name != "Any") scanner_.refuse_token("only an Any can hold a type in brackets");
    std::string url(scanner_.word());
    while (scanner_.accept('/')) url += fmt::format("/{}", scanner_.word());
    scanner_.expect(']');
    scanner_.accept(':');
    const std::string value = nested_message(find_message_schema(split(url, '.').back()));
    bytes += Message().add(AnyField::kTypeUrl, url).add(AnyField::kValue, value).take();
  }

  // One value, or a list of them in brackets.
  void add_values(const FieldSchema* field, std::string& bytes) {
    const bool may_lack_colon = is_at_message() || scanner_.peek() == '[';
    if (!may_lack_colon) scanner_.expect(':');
    if (!scanner_.accept('[')) {
      add_value(field, bytes);
      return;
    }
    if (scanner_.accept(']')) return;
    do {
      add_value(field, bytes);
    } while (scanner_.accept(','));
    scanner_.expect(']');
  }

  void skip_value() {
    if (is_at_message()) {
      nested_message(nullptr);
    } else if (scanner_.is_at_string()) {
      scanner_.quoted();
    } else {
      scanner_.word();
    }
  }

  template <class T>
  T parsed_word(const FieldSchema& field, std::optional<T> (*parse)(std::string_view)) {
    const std::string_view word = scanner_.word();
    const std::optional<T> value = parse(word);
    if (!value) scanner_.refuse_token(fmt::format("the field {} cannot be {}", field.name, quote(word)));
    return *value;
  }

  void add_value(const FieldSchema* field, std::string& bytes) {
    if (field == nullptr) {
      skip_value();
      return;
    }
    Message encoded;
    switch (field->type) {
      case FieldType::Integer:
        encoded.add(field->number, parsed_word(*field, parse_text_integer));
        break;
      case FieldType::ZigZag:
        encoded.add(field->number, to_zigzag(parsed_word(*field, parse_text_integer)));
        break;
      case FieldType::Bool:
        encoded.add(field->number, parsed_word(*field, parse_text_bool));
        break;
      case FieldType::Enum:
        encoded.add(field->number, parsed_word(*field, parse_text_enum));
        break;
      case FieldType::Float:
        encoded.add(field->number, static_cast<float>(parsed_word(*field, parse_text_float)));
        break;
      case FieldType::Double:
        encoded.add(field->number, parsed_word(*field, parse_text_float));
        break;
      case FieldType::Bytes:
        encoded.add(field->number, scanner_.quoted());
        break;
      default:
        encoded.add(field->number, nested_message(find_message_schema(field->message)));
    }
    bytes += encoded.take();
  }

  TextScanner scanner_;
  int depth_ = 0;
};

}  // namespace

bool looks_like_text(std::string_view bytes) {
  constexpr size_t kBytesChecked = 1024;
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r'; };
  return std::ranges::none_of(bytes.substr(0, kBytesChecked), is_control);
}

std::string text_to_binary(std::string_view text, std::string_view message, const std::string& source) {
  // No binary message may be longer, and a text is longer than its binary form.
  if (text.size() > INT32_MAX) fail(Code::ResourceExhausted, "{} is over 2 GiB long", source);
  return TextConverter(text, source).whole(find_message_schema(message));
}

}  // namespace sparseflow::wire
