// Writes a row of numbers for each point: CSV and TXT with column names, and XYZ without.
#include <algorithm>
#include <ostream>
#include <ranges>

#include "camfgp/data/io/codecs.h"

namespace camfgp {
namespace {

RecordLayout select_text_layout(const PointCloud& cloud, char separator) {
  RecordLayout layout =
      select_record_layout(cloud, is_opaque(cloud) ? ColorLayout::opaque : ColorLayout::channels, Encoding::ascii);
  layout.separator = separator;
  return layout;
}

void write_header(std::ostream& out, const PointCloud& cloud, const RecordLayout& layout) {
  std::string names;
  for (const Field& field : make_record_fields(cloud, layout)) names += field.name + layout.separator;
  names.back() = '\n';
  out << names;
}

/// XYZ has no column names, so it stores only the attributes that a reader can recognize by their values. Other
/// programs take a fourth value beside a color for its alpha.
bool is_stored_in_xyz(const PointCloud& cloud, std::string_view attribute_name) {
  return attribute_name == kColors.name || attribute_name == kNormals.name ||
         (attribute_name == kIntensities.name && !cloud.has_attribute(kColors));
}

}  // namespace

std::vector<std::string> list_lost_in_xyz(const PointCloud& cloud) {
  std::vector<std::string> names;
  if (!is_opaque(cloud)) names.emplace_back("transparency");
  for (const std::string& name : std::views::keys(cloud.attributes)) {
    if (!is_stored_in_xyz(cloud, name)) names.push_back(name == kAddedFlags.name ? "added flags" : name);
  }
  return names;
}

void write_xyz(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const PointCloud& cloud = geometry.get_cloud();
  const RecordLayout layout = select_record_layout(cloud, ColorLayout::opaque, Encoding::ascii);
  const auto is_stored = [&](std::string_view name) { return is_stored_in_xyz(cloud, name); };
  if (std::ranges::all_of(std::views::keys(cloud.attributes), is_stored)) return write_records(out, cloud, layout);
  PointCloud stored_cloud{cloud.points};
  for (const auto& [name, values] : cloud.attributes) {
    if (is_stored(name)) stored_cloud.set_attribute(name, values);
  }
  write_records(out, stored_cloud, layout);
}

void write_txt(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const PointCloud& cloud = geometry.get_cloud();
  const RecordLayout layout = select_text_layout(cloud, ' ');
  // numpy.loadtxt and Open3D skip a comment.
  if (!cloud.attributes.empty()) write_header(out << "# ", cloud, layout);
  write_records(out, cloud, layout);
}

void write_csv(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  const RecordLayout layout = select_text_layout(geometry.get_cloud(), ',');
  write_header(out, geometry.get_cloud(), layout);
  write_records(out, geometry.get_cloud(), layout);
}

}  // namespace camfgp
