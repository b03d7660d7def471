#ifdef CAMFGP_HAS_TINYGLTF
#include "camfgp/data/io/gltf/gltf_accessors.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "camfgp/data/io/common/records.h"

namespace camfgp {
namespace {

ScalarType get_component_scalar_type(int component_type) {
  switch (component_type) {
    case TINYGLTF_COMPONENT_TYPE_BYTE: return {'i', 1};
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE: return {'u', 1};
    case TINYGLTF_COMPONENT_TYPE_SHORT: return {'i', 2};
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT: return {'u', 2};
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT: return {'u', 4};
    case TINYGLTF_COMPONENT_TYPE_FLOAT: return {'f', 4};
    default: throw_error("{} is not one of glTF's component types; export the file again", component_type);
  }
}

struct BufferLocation {
  int view_index;
  std::size_t offset;
};

template <class SparsePart>
BufferLocation get_buffer_location(const SparsePart& part) {
  return {part.bufferView, static_cast<std::size_t>(part.byteOffset)};
}

/// Returns the first byte and the stride of `element_count` elements of `element_size` bytes. Throws if any is outside
/// its buffer.
std::pair<const char*, Index> locate_elements(const tinygltf::Model& model, BufferLocation location,
                                              std::size_t element_count, std::size_t element_size) {
  const tinygltf::BufferView& view = get_checked_item(model.bufferViews, location.view_index, "buffer view");
  const std::vector<unsigned char>& buffer = get_checked_item(model.buffers, view.buffer, "buffer").data;
  const std::size_t stride = std::max(view.byteStride, element_size);
  const bool is_in_bounds =
      view.byteOffset <= buffer.size() && view.byteLength <= buffer.size() - view.byteOffset &&
      element_count <= view.byteLength && location.offset <= view.byteLength &&
      (element_count == 0 || location.offset + (element_count - 1) * stride + element_size <= view.byteLength);
  require(is_in_bounds, "buffer view {} is too short for its {} elements; export the file again", location.view_index,
          element_count);
  return {reinterpret_cast<const char*>(buffer.data()) + view.byteOffset + location.offset, stride};
}

std::vector<double> read_values(const tinygltf::Model& model, BufferLocation location, ScalarType type,
                                std::size_t element_count, Index component_count) {
  const auto [first_byte, stride] = locate_elements(model, location, element_count, component_count * type.size);
  std::vector<double> values(element_count * component_count);
  for (Index i = 0; i < component_count && element_count > 0; ++i)
    load_column(first_byte + i * type.size, type, stride, element_count, &values[i], component_count);
  return values;
}

/// A sparse accessor replaces some of its elements.
void apply_sparse(const tinygltf::Model& model, const tinygltf::Accessor& accessor, AccessorData& elements) {
  const auto& sparse = accessor.sparse;
  const std::vector<double> indices =
      read_values(model, get_buffer_location(sparse.indices), get_component_scalar_type(sparse.indices.componentType),
                  sparse.count, 1);
  const std::vector<double> values =
      read_values(model, get_buffer_location(sparse.values), get_component_scalar_type(accessor.componentType),
                  sparse.count, elements.component_count);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    require(indices[i] >= 0 && indices[i] < elements.element_count,
            "a sparse accessor replaces element {} of {}; export the file again", indices[i], elements.element_count);
    std::copy_n(&values[i * elements.component_count], elements.component_count,
                &elements.values[static_cast<Index>(indices[i]) * elements.component_count]);
  }
}

}  // namespace

Index get_element_count(const tinygltf::Model& model, int accessor_index) {
  const tinygltf::Accessor& accessor_info = get_checked_item(model.accessors, accessor_index, "accessor");
  if (accessor_info.bufferView >= 0) {
    locate_elements(model, {accessor_info.bufferView, accessor_info.byteOffset}, accessor_info.count, 1);
  } else {
    // Its elements are zeros, which take no bytes. Any useful count is that of a mesh whose other data are stored.
    std::size_t byte_count = 0;
    for (const tinygltf::Buffer& buffer : model.buffers) byte_count += buffer.data.size();
    require(accessor_info.count <= byte_count,
            "accessor {} has {} elements, and the buffers only {} bytes; export the file again", accessor_index,
            accessor_info.count, byte_count);
  }
  return static_cast<Index>(accessor_info.count);
}

AccessorData read_accessor(const tinygltf::Model& model, int accessor_index, Index min_component_count) {
  const tinygltf::Accessor& accessor_info = get_checked_item(model.accessors, accessor_index, "accessor");
  const ScalarType type = get_component_scalar_type(accessor_info.componentType);
  const Index component_count = tinygltf::GetNumComponentsInType(accessor_info.type);
  require(component_count >= min_component_count,
          "accessor {} has {} numbers in an element, not {}; export the file again", accessor_index, component_count,
          min_component_count);
  const Index element_count = get_element_count(model, accessor_index);
  AccessorData elements{element_count, component_count,
                        accessor_info.bufferView < 0
                            ? std::vector<double>(element_count * component_count)
                            : read_values(model, {accessor_info.bufferView, accessor_info.byteOffset}, type,
                                          element_count, component_count)};
  if (accessor_info.sparse.isSparse) apply_sparse(model, accessor_info, elements);
  if (accessor_info.normalized && type.kind != 'f') {
    const double max_value = std::ldexp(type.kind == 'i' ? 0.5 : 1, static_cast<int>(8 * type.size)) - 1;
    for (double& value : elements.values) value = std::max(value / max_value, -1.0);
  }
  return elements;
}

}  // namespace camfgp
#endif
