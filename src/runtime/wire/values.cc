#include "runtime/wire/values.h"

#include <cstring>

#include "base/core/dispatch.h"
#include "base/core/elements.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/proto.h"
#include "runtime/wire/varint.h"

namespace sparseflow::wire {
namespace {

// The fields of a TensorProto, with the lists of each type merged by how they are stored.
struct TensorProto {
  DataType dtype = DataType::Invalid;
  PartialShape shape = PartialShape::scalar();
  std::string_view content;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;
  std::vector<std::string_view> strings;
};

TensorProto decode_tensor_proto(std::string_view message) {
  TensorProto proto;
  for_each_field(message, [&](Field& field) {
    switch (field.number()) {
      case TensorField::kDtype:
        proto.dtype = decode_dtype(field.as<int64_t>());
        break;
      case TensorField::kShape:
        proto.shape = decode_shape(field.bytes());
        break;
      case TensorField::kContent:
        proto.content = field.bytes();
        break;
      case TensorField::kFloatValues:
      case TensorField::kComplex64Values:
        field.append_to(proto.floats);
        break;
      case TensorField::kDoubleValues:
      case TensorField::kComplex128Values:
        field.append_to(proto.doubles);
        break;
      case TensorField::kIntValues:
      case TensorField::kInt64Values:
      case TensorField::kBoolValues:
      case TensorField::kHalfValues:
      case TensorField::kUInt32Values:
      case TensorField::kUInt64Values:
        field.append_to(proto.integers);
        break;
      case TensorField::kStringValues:
        proto.strings.push_back(field.bytes());
        break;
    }
  });
  return proto;
}

Tensor from_bytes(DataType dtype, const void* data, size_t bytes) {
  Tensor tensor = Tensor::uninitialized(dtype, {static_cast<int64_t>(bytes / dtype_size(dtype))});
  if (tensor.size() > 0) std::memcpy(tensor.mutable_data(), data, tensor.bytes());
  return tensor;
}

// The type that has the same bits as an element that is listed as an integer. The 16-bit floats are listed so too.
DataType integer_storage_of(DataType dtype) {
  if (dtype == DataType::Bool) return DataType::Bool;
  switch (dtype_size(dtype)) {
    case 1:
      return DataType::UInt8;
    case 2:
      return DataType::UInt16;
    case 4:
      return DataType::UInt32;
    default:
      return DataType::UInt64;
  }
}

// As raw content, strings are their lengths, as varints, and then their bytes.
Tensor strings_from_content(std::string_view content, int64_t count) {
  if (count > std::ssize(content)) refuse("a constant has {} bytes for {} strings", content.size(), count);
  std::vector<uint64_t> lengths(count);
  for (uint64_t& length : lengths) {
    if (!take_varint(content, length)) refuse("the lengths of a constant's strings are cut short");
  }
  std::vector<std::string_view> strings;
  for (const uint64_t length : lengths) {
    if (length > content.size()) refuse("a constant's strings are cut short");
    strings.push_back(content.substr(0, length));
    content.remove_prefix(length);
  }
  if (!content.empty()) refuse("a constant has bytes after its last string");
  return Tensor::vector(strings);
}

// The values that are written out, as a vector.
Tensor listed_values(const TensorProto& proto) {
  using enum DataType;
  const DataType dtype = proto.dtype;
  if (dtype == String) {
    if (proto.content.empty()) return Tensor::vector(proto.strings);
    return strings_from_content(proto.content, proto.shape.sizes().elements());
  }
  if (!proto.content.empty()) {
    // A bool other than 0 or 1 is undefined behaviour, so bools are read as bytes and then cast.
    const DataType stored = dtype == Bool ? UInt8 : dtype;
    return cast(from_bytes(stored, proto.content.data(), proto.content.size()), dtype);
  }
  if (dtype == Float || dtype == Complex64) {
    return from_bytes(dtype, proto.floats.data(), proto.floats.size() * sizeof(float));
  }
  if (dtype == Double || dtype == Complex128) {
    return from_bytes(dtype, proto.doubles.data(), proto.doubles.size() * sizeof(double));
  }
  const Tensor bits = cast(Tensor::vector(proto.integers), integer_storage_of(dtype));
  return from_bytes(dtype, bits.data(), bits.bytes());
}

// A list of values may be shorter than the shape asks for, but raw content must fit it exactly.
bool fits_its_shape(const TensorProto& proto, const Tensor& listed) {
  const int64_t elements = proto.shape.sizes().elements();
  if (proto.content.empty() || proto.dtype == DataType::String) return listed.size() <= elements;
  return listed.size() == elements && listed.bytes() == proto.content.size();
}

bool can_hold(DataType dtype) { return dtype_size(dtype) > 0 && !is_handle(dtype); }

int64_t decode_dim(std::string_view message) {
  int64_t size = 0;
  for_each_field(message, [&](Field& field) {
    if (field.number() == DimField::kSize) size = field.as<int64_t>();
  });
  return size;
}

FunctionName decode_function_name(std::string_view message) {
  return {std::string(bytes_field(message, NameAttrListField::kName))};
}

// The field that holds each AttrKind: of AttrValue for one value, and of its ListValue for a list.
constexpr uint32_t kFieldOfAttrKind[] = {
    AttrValueField::kString, AttrValueField::kInt,   AttrValueField::kFloat,  AttrValueField::kBool,
    AttrValueField::kType,   AttrValueField::kShape, AttrValueField::kTensor, AttrValueField::kFunction,
    ListValueField::kString, ListValueField::kInt,   ListValueField::kFloat,  ListValueField::kBool,
    ListValueField::kType,   ListValueField::kShape, ListValueField::kTensor, ListValueField::kFunction,
};
static_assert(std::size(kFieldOfAttrKind) == std::variant_size_v<AttrValue::Variant>);

std::string encoded(const std::string& text) { return text; }
std::string encoded(const PartialShape& shape) { return encode_shape(shape); }
std::string encoded(const Tensor& tensor) { return encode_tensor(tensor); }
std::string encoded(const FunctionName& function) {
  return Message().add(NameAttrListField::kName, function.name).take();
}

template <class T>
void add_attr(Message& message, uint32_t number, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    message.add(number, value);
  } else {
    message.add(number, encoded(value));
  }
}

template <class T>
void add_attr(Message& message, uint32_t number, const std::vector<T>& values) {
  Message list;
  if constexpr (std::is_scalar_v<T>) {
    list.pack(number, values);
  } else {
    for (const T& value : values) list.add(number, encoded(value));
  }
  message.add(AttrValueField::kList, list);
}

}  // namespace

DataType decode_dtype(int64_t number) {
  if (number > kReferenceOffset) number -= kReferenceOffset;
  const bool is_known = number > 0 && number <= static_cast<int>(DataType::UInt64);
  return is_known ? static_cast<DataType>(number) : DataType::Invalid;
}

PartialShape decode_shape(std::string_view message) {
  Shape sizes;
  bool has_rank = true;
  for_each_field(message, [&](Field& field) {
    if (field.number() == TensorShapeField::kDim) sizes.push_back(decode_dim(field.bytes()));
    if (field.number() == TensorShapeField::kUnknownRank) has_rank = !field.as<bool>();
  });
  return has_rank ? PartialShape(sizes) : PartialShape();
}

std::string encode_shape(const PartialShape& shape) {
  Message message;
  if (!shape.has_rank()) return message.add(TensorShapeField::kUnknownRank, true).take();
  for (const int64_t size : shape.sizes()) message.add(TensorShapeField::kDim, Message().set(DimField::kSize, size));
  return message.take();
}

std::string encode_tensor(const Tensor& tensor) {
  if (!can_hold(tensor.dtype())) refuse("a {} tensor cannot be serialized", dtype_name(tensor.dtype()));
  Message message;
  message.add(TensorField::kDtype, tensor.dtype());
  message.add(TensorField::kShape, encode_shape(tensor.shape()));
  if (tensor.dtype() == DataType::String) {
    for (const TString& text : tensor.values<TString>()) message.add(TensorField::kStringValues, text);
  } else {
    message.set(TensorField::kContent, std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes()));
  }
  return message.take();
}

std::string encode_tensor_as_content(const Tensor& tensor) {
  if (tensor.dtype() != DataType::String) return encode_tensor(tensor);
  std::string content;
  for (const TString& text : tensor.values<TString>()) append_varint(content, text.view().size());
  for (const TString& text : tensor.values<TString>()) content += text.view();
  Message message;
  message.add(TensorField::kDtype, tensor.dtype());
  message.add(TensorField::kShape, encode_shape(tensor.shape()));
  message.set(TensorField::kContent, content);
  return message.take();
}

std::string encode_attr(const AttrValue& value) {
  Message message;
  const uint32_t number = kFieldOfAttrKind[static_cast<size_t>(value.kind())];
  std::visit([&](const auto& held) { add_attr(message, number, held); }, value.variant());
  return message.take();
}

Tensor ValueDecoder::tensor(std::string_view message) {
  const TensorProto proto = decode_tensor_proto(message);
  if (!can_hold(proto.dtype)) fail(Code::Unimplemented, "a constant cannot be {}", dtype_name(proto.dtype));
  if (!proto.shape.has_rank()) refuse("a constant has no shape");
  const Shape& shape = proto.shape.sizes();
  const Tensor listed = listed_values(proto);
  if (!fits_its_shape(proto, listed)) refuse("a constant of shape {} has {} values", shape.to_string(), listed.size());
  if (listed.size() == shape.elements()) return listed.reshaped(shape);
  return padded(listed, shape);
}

Tensor ValueDecoder::padded(const Tensor& listed, const Shape& shape) {
  const DataType dtype = listed.dtype();
  // If no value is listed, all are zero.
  const Tensor last = listed.size() > 0 ? take(listed, std::array{listed.size() - 1}) : Tensor(dtype, Shape());
  auto bytes_each = static_cast<int64_t>(last.bytes());
  if (dtype == DataType::String) bytes_each += std::ssize(last.values<TString>()[0].view());
  const int64_t implied = shape.elements() - listed.size();
  if (implied > implied_bytes_left_ / bytes_each) {
    fail(Code::ResourceExhausted, "constants that repeat one value would fill over {} MiB; one has the shape {}",
         max_implied_bytes_ >> 20, shape.to_string());
  }
  implied_bytes_left_ -= implied * bytes_each;
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  fill_elements(tensor, last);
  copy_elements(listed, 0, tensor, 0, listed.size());
  return tensor;
}

AttrValue ValueDecoder::list(std::string_view message) {
  std::vector<std::string> strings;
  std::vector<int64_t> integers;
  std::vector<int64_t> type_numbers;
  std::vector<float> floats;
  std::vector<bool> flags;
  std::vector<PartialShape> shapes;
  std::vector<Tensor> tensors;
  std::vector<FunctionName> functions;
  for_each_field(message, [&](Field& field) {
    switch (field.number()) {
      case ListValueField::kString:
        strings.push_back(std::string(field.bytes()));
        break;
      case ListValueField::kInt:
        field.append_to(integers);
        break;
      case ListValueField::kFloat:
        field.append_to(floats);
        break;
      case ListValueField::kBool:
        field.append_to(flags);
        break;
      case ListValueField::kType:
        field.append_to(type_numbers);
        break;
      case ListValueField::kShape:
        shapes.push_back(decode_shape(field.bytes()));
        break;
      case ListValueField::kTensor:
        tensors.push_back(tensor(field.bytes()));
        break;
      case ListValueField::kFunction:
        functions.push_back(decode_function_name(field.bytes()));
        break;
    }
  });
  if (!strings.empty()) return strings;
  if (!floats.empty()) return floats;
  if (!flags.empty()) return flags;
  if (!shapes.empty()) return shapes;
  if (!tensors.empty()) return tensors;
  if (!functions.empty()) return functions;
  if (type_numbers.empty()) return integers;  // also for an empty list, which does not say what it is a list of
  std::vector<DataType> types(type_numbers.size());
  std::ranges::transform(type_numbers, types.begin(), decode_dtype);
  return types;
}

std::optional<AttrValue> ValueDecoder::attr(std::string_view message) {
  std::optional<AttrValue> value;
  try {
    for_each_field(message, [&](Field& field) {
      switch (field.number()) {
        case AttrValueField::kList:
          value = list(field.bytes());
          break;
        case AttrValueField::kString:
          value = std::string(field.bytes());
          break;
        case AttrValueField::kInt:
          value = field.as<int64_t>();
          break;
        case AttrValueField::kFloat:
          value = field.as<float>();
          break;
        case AttrValueField::kBool:
          value = field.as<bool>();
          break;
        case AttrValueField::kType:
          value = decode_dtype(field.as<int64_t>());
          break;
        case AttrValueField::kShape:
          value = decode_shape(field.bytes());
          break;
        case AttrValueField::kTensor:
          value = tensor(field.bytes());
          break;
        case AttrValueField::kFunction:
          value = decode_function_name(field.bytes());
          break;
      }
    });
  } catch (const Error& error) {
    // An attribute that we cannot hold matters only if its node runs, so the rest of the graph is still read.
    if (error.code() != Code::Unimplemented) throw;
  }
  return value;
}

void ValueDecoder::add_entry(std::string_view entry, Attributes& attributes) {
  constexpr size_t kMaxAttributes = 1000;  // they are searched one by one
  if (attributes.size() >= kMaxAttributes) refuse("a node has over {} attributes", kMaxAttributes);
  const auto [name, message] = map_entry(entry);
  std::optional<AttrValue> value = attr(message);
  if (value) attributes.set(name, std::move(*value));
}

}  // namespace sparseflow::wire
