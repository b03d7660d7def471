// Binary serialization for messages between ranks of the same build. A struct that is not trivially copyable needs a
// `tie_fields` overload that ties its members.
#pragma once

#include <Eigen/Core>
#include <string>
#include <string_view>
#include <tuple>

namespace camfgp {

template <class Value>
concept Resizable = requires(Value value) { value.resize(0); };

/// Calls `visitor` on each trivially copyable value in `value`. A container's size comes first, so `visitor` may set
/// it.
template <class Value, class Visitor>
void visit_fields(Value& value, const Visitor& visitor) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    visitor(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<Value, Eigen::Vector3d>) {
    visitor(reinterpret_cast<char*>(value.data()), sizeof value);
  } else if constexpr (Resizable<Value>) {
    std::size_t size = value.size();
    visit_fields(size, visitor);
    value.resize(size);
    for (auto& item : value) visit_fields(item, visitor);
  } else {
    std::apply([&](auto&... fields) { (visit_fields(fields, visitor), ...); }, tie_fields(value));
  }
}

template <class Value>
std::string serialize_value(Value value) {
  std::string bytes;
  visit_fields(value, [&](const char* data, std::size_t size) { bytes.append(data, size); });
  return bytes;
}

template <class Value>
Value deserialize_value(std::string_view bytes) {
  Value value{};
  visit_fields(value, [&](char* data, std::size_t size) { bytes.remove_prefix(bytes.copy(data, size)); });
  return value;
}

}  // namespace camfgp
