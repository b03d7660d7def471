#include "camfgp/data/datasets/file_roles.h"

#include <algorithm>
#include <string>

#include "camfgp/base/strings.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/line_tokenizer.h"

namespace camfgp {
namespace {

constexpr std::string_view kWordSeparators = "_-. ";
constexpr std::string_view kExplicitScanWords = "partial partials incomplete occluded";
constexpr std::string_view kExplicitCompleteWords = "complete completed truth truths gt groundtruth";
constexpr std::string_view kScanWords = "scan scans scanned input inputs cropped";
constexpr std::string_view kCompleteWords = "full whole target targets reference references mesh meshes cad";
/// The other words that a role's directory name may have, as "ground_truth" and "partial_point_clouds" do.
constexpr std::string_view kNeutralWords =
    "ground point points cloud clouds pointcloud pointclouds pc pcs pcd ply npy obj shape shapes model models data";

struct RoleMatch {
  FileRole role = FileRole::unspecified;
  bool is_explicit = false;

  /// Keeps the first of the strongest matches, so that "complete_scans" and "scans/complete" are complete shapes.
  bool replace_if_stronger(const RoleMatch& other) {
    const bool is_stronger =
        other.role != FileRole::unspecified && (role == FileRole::unspecified || (other.is_explicit && !is_explicit));
    if (is_stronger) *this = other;
    return is_stronger;
  }
};

RoleMatch parse_role_word(std::string_view word) {
  if (is_in_list(word, kExplicitScanWords)) return {FileRole::scan, true};
  if (is_in_list(word, kExplicitCompleteWords)) return {FileRole::complete, true};
  if (is_in_list(word, kScanWords)) return {FileRole::scan};
  return {is_in_list(word, kCompleteWords) ? FileRole::complete : FileRole::unspecified};
}

/// `split` receives the split of a name such as "test_partial".
RoleMatch parse_role_directory(const Path& directory, std::string_view& split) {
  const std::string name = to_lower_case(directory.string());
  RoleMatch match;
  for (const std::string_view word : split_string(name, kWordSeparators)) {
    const RoleMatch word_match = parse_role_word(word);
    match.replace_if_stronger(word_match);
    if (!parse_split_name(word).empty()) {
      split = parse_split_name(word);
    } else if (word_match.role == FileRole::unspecified && !is_in_list(word, kNeutralWords) &&
               word.find_first_not_of("0123456789") != std::string_view::npos) {
      return {};
    }
  }
  return match;
}

/// Returns the role and the name that the files in `directory` share.
DatasetFile classify_directory(const Path& directory, bool as_pairs) {
  std::vector<Path> components(directory.begin(), directory.end());
  RoleMatch match;
  std::size_t role_index = 0;
  std::string_view role_split;
  for (std::size_t i = 0; i < components.size(); ++i) {
    std::string_view split;
    const RoleMatch component_match = parse_role_directory(components[i], split);
    // In "meshes/scans", the first directory holds both roles.
    if (component_match.role == FileRole::scan && match.role == FileRole::complete && !match.is_explicit) match = {};
    if (!match.replace_if_stronger(component_match)) continue;
    role_index = i;
    role_split = split;
  }
  if (as_pairs && match.role != FileRole::unspecified) components[role_index] = role_split;
  DatasetFile file{.role = match.role, .is_role_explicit = match.is_explicit};
  for (const Path& component : components) {
    if (!component.empty()) file.name /= component;
  }
  return file;
}

/// Returns the shape's name in a stem such as "partial_mug", "mug_partial" or "mug_partial_3", and sets `role` unless
/// it is set already.
std::string remove_role_word(const std::string& stem, FileRole& role) {
  const std::string lower_case_stem = to_lower_case(stem);
  const auto words = split_string(lower_case_stem, kWordSeparators);
  RoleMatch match;
  std::size_t role_index = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const RoleMatch word_match = parse_role_word(words[i]);
    if ((role == FileRole::unspecified || role == word_match.role) && match.replace_if_stronger(word_match))
      role_index = i;
  }
  if (match.role == FileRole::unspecified) return stem;
  role = match.role;
  const auto get_offset = [&](std::size_t i) { return words[i].data() - lower_case_stem.data(); };
  const std::size_t first_index = role_index - (role_index > 0 && words[role_index - 1] == "ground" ? 1 : 0);
  if (first_index > 0) return stem.substr(0, get_offset(first_index - 1) + words[first_index - 1].size());
  return role_index + 1 < words.size() ? stem.substr(get_offset(role_index + 1)) : "";
}

}  // namespace

std::string_view parse_split_name(const Path& directory) {
  const std::string name = to_lower_case(directory.string());
  if (name == "train" || name == "training") return "train";
  if (name == "val" || name == "valid" || name == "validation") return "val";
  return name == "test" || name == "testing" ? "test" : "";
}

std::string_view get_split(const DatasetFile& file) {
  std::string_view split = "train";
  for (const Path& component : file.name.parent_path()) {
    if (!parse_split_name(component).empty()) split = parse_split_name(component);
  }
  return split;
}

std::vector<DatasetFile> classify_files(const Path& root, const std::vector<Path>& paths, bool as_pairs) {
  std::vector<DatasetFile> files;
  files.reserve(paths.size());
  DatasetFile directory;
  for (const Path& path : paths) {
    if (files.empty() || path.parent_path().native() != directory.path.native()) {
      directory = classify_directory(path.lexically_relative(root).parent_path(), as_pairs);
      directory.path = path.parent_path();
    }
    DatasetFile& file = files.emplace_back(directory);
    file.path = path;
    const Path stem = strip_gzip_extension(path).stem();
    file.name /= stem;
    // A stem that is only a role, as in "mug/partial.ply", leaves the directory as the name.
    const std::string shape_name = remove_role_word(stem.string(), file.role);
    file.pair_name = shape_name.empty() ? directory.name : directory.name / shape_name;
  }
  return files;
}

}  // namespace camfgp
