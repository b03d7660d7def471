#pragma once

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

/// The shapes and scans that a run reads, each with a checksum of its files, so that changes can be reported by name.
class DatasetManifest {
 public:
  void add_entries(std::string name, const std::vector<Path>& files);
  /// Adds every shape of `dataset` except the generated ones.
  void add_entries(const Dataset& dataset);

  /// Files whose signature equals that in `previous` are not read again.
  void compute_checksums(const DatasetManifest& previous, const ProgressCallbacks& callbacks);

  bool empty() const { return entries_.empty(); }

  /// Return clauses such as "chair-7 is new; ", or an empty string. An empty `previous` manifest gives no changes.
  std::string describe_shape_changes(const DatasetManifest& previous) const;
  std::string describe_content_changes(const DatasetManifest& previous) const;

  /// Invalidates the checksum of every shape that uses one of `files`, so that those files may be repaired.
  void invalidate_checksums(const std::vector<Path>& files);

  /// Omits the file paths, so that the dataset can be moved.
  std::string serialize() const;
  static DatasetManifest deserialize(std::string_view bytes);

 private:
  struct Entry {
    std::string name;
    std::vector<std::string> files;  // a Path uses several times the memory
    std::uint64_t file_signature = 0, checksum = 0;
  };

  /// Returns, for each entry, the entry of `other` with the same name, or null.
  std::vector<const Entry*> match_entries(const DatasetManifest& other) const;

  std::vector<Entry> entries_;
};

}  // namespace camfgp
