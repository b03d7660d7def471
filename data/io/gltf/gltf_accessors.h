// Loads a glTF model and reads its accessors. tinygltf validates neither indices nor byte ranges.
#pragma once

#include <tiny_gltf.h>

#include "camfgp/base/portable.h"
#include "camfgp/data/io/common/mapped_file.h"

namespace camfgp {

/// Loads text or binary glTF, regardless of the extension, with its buffers and without its images.
tinygltf::Model load_gltf(MappedFile& source);

template <class Item>
const Item& get_checked_item(const std::vector<Item>& items, int index, std::string_view kind) {
  require(index >= 0 && index < std::ssize(items), "{} {} is used, but there are only {}; export the file again", kind,
          index, items.size());
  return items[index];
}

/// An accessor's elements, stored contiguously.
struct AccessorData {
  Index element_count = 0, component_count = 0;
  std::vector<double> values;

  const double* operator[](Index element_index) const { return &values[element_index * component_count]; }
};

/// Returns the accessor's element count without reading the elements. Throws if the count exceeds its buffer.
Index get_element_count(const tinygltf::Model& model, int accessor_index);

/// Throws if the elements have fewer than `min_component_count` components.
AccessorData read_accessor(const tinygltf::Model& model, int accessor_index, Index min_component_count);

}  // namespace camfgp
