#include "camfgp/pipeline/training/dataset_manifest.h"

#include <algorithm>
#include <map>

#include "camfgp/base/file_checksum.h"
#include "camfgp/base/threads.h"
#include "camfgp/pipeline/distributed/serialization.h"

namespace camfgp {
namespace {

using EntryHeader = std::array<std::uint64_t, 2>;

/// Lists the first few `names`, followed by the predicate.
std::string format_clause(const std::vector<std::string>& names, const char* singular_predicate,
                          const char* plural_predicate) {
  constexpr std::size_t kMaxListedNameCount = 3;
  if (names.empty()) return "";
  std::string list = names[0];
  for (std::size_t i = 1; i < std::min(kMaxListedNameCount, names.size()); ++i) list += ", " + names[i];
  if (names.size() > kMaxListedNameCount) list += std::format(" and {} more", names.size() - kMaxListedNameCount);
  return std::format("{} {}; ", list, names.size() == 1 ? singular_predicate : plural_predicate);
}

}  // namespace

void DatasetManifest::add_entries(std::string name, const std::vector<Path>& files) {
  entries_.push_back({std::move(name), {files.begin(), files.end()}});
}

void DatasetManifest::add_entries(const Dataset& dataset) {
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index) {
    if (const std::vector<Path> files = dataset.get_files(shape_index); !files.empty())
      add_entries(to_string(dataset.get_id(shape_index)), files);
  }
}

std::vector<const DatasetManifest::Entry*> DatasetManifest::match_entries(const DatasetManifest& other) const {
  // Two splits may each have a shape with the same name. Those are matched in order.
  std::multimap<std::string_view, const Entry*> unmatched_entries;
  for (const Entry& entry : other.entries_) unmatched_entries.emplace(entry.name, &entry);
  std::vector<const Entry*> matches;
  matches.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    const auto first = unmatched_entries.lower_bound(entry.name);
    const bool has_match = first != unmatched_entries.end() && first->first == entry.name;
    matches.push_back(has_match ? unmatched_entries.extract(first).mapped() : nullptr);
  }
  return matches;
}

void DatasetManifest::compute_checksums(const DatasetManifest& previous, const ProgressCallbacks& callbacks) {
  constexpr Index kEntriesPerStatusUpdate = 512;
  const std::vector<const Entry*> previous_entries = match_entries(previous);
  // One file may contain every shape.
  const auto shares_files = [&](Index i) { return i > 0 && entries_[i].files == entries_[i - 1].files; };
  const Index entry_count = std::ssize(entries_);
  const Stopwatch stopwatch;
  for (Index first = 0; first < entry_count; first += kEntriesPerStatusUpdate) {
    const Index last = std::min(entry_count, first + kEntriesPerStatusUpdate);
    parallel_for(last - first, [&](Index offset) {
      const Index i = first + offset;
      if (shares_files(i)) return;
      Entry& entry = entries_[i];
      const std::vector<Path> files(entry.files.begin(), entry.files.end());
      entry.file_signature = compute_file_signature(files);
      const bool is_unchanged = previous_entries[i] != nullptr &&
                                previous_entries[i]->file_signature == entry.file_signature &&
                                previous_entries[i]->checksum != kUnreadableChecksum;
      entry.checksum = is_unchanged ? previous_entries[i]->checksum : compute_file_checksum(files);
    });
    callbacks.update_status("checking the data: " +
                            format_progress(1.0 * last / entry_count, last, "shapes", stopwatch.get_elapsed_seconds()));
  }
  for (Index i = 0; i < entry_count; ++i) {
    if (!shares_files(i)) continue;
    entries_[i].file_signature = entries_[i - 1].file_signature;
    entries_[i].checksum = entries_[i - 1].checksum;
  }
}

std::string DatasetManifest::describe_shape_changes(const DatasetManifest& previous) const {
  if (previous.entries_.empty()) return "";
  const auto list_exclusive_names = [](const DatasetManifest& manifest, const DatasetManifest& other) {
    std::vector<std::string> names;
    for (std::size_t i = 0; const Entry* match : manifest.match_entries(other)) {
      if (match == nullptr) names.push_back(manifest.entries_[i].name);
      ++i;
    }
    return names;
  };
  return format_clause(list_exclusive_names(*this, previous), "is new", "are new") +
         format_clause(list_exclusive_names(previous, *this), "is missing", "are missing");
}

std::string DatasetManifest::describe_content_changes(const DatasetManifest& previous) const {
  std::vector<std::string> changed_files;
  for (std::size_t i = 0; const Entry* previous_entry : match_entries(previous)) {
    const Entry& current_entry = entries_[i++];
    if (previous_entry == nullptr || previous_entry->checksum == kUnreadableChecksum ||
        previous_entry->checksum == current_entry.checksum)
      continue;
    const std::string name = current_entry.files.at(0) + (current_entry.files.size() > 1 ? " or a scan of it" : "");
    if (changed_files.empty() || changed_files.back() != name) changed_files.push_back(name);
  }
  return format_clause(changed_files, "has changed", "have changed");
}

void DatasetManifest::invalidate_checksums(const std::vector<Path>& files) {
  const auto is_invalid = [&](const std::string& file) {
    return std::ranges::any_of(files, [&](const Path& path) { return path.native() == file; });
  };
  for (Entry& entry : entries_) {
    if (std::ranges::any_of(entry.files, is_invalid)) entry.checksum = kUnreadableChecksum;
  }
}

std::string DatasetManifest::serialize() const {
  std::string bytes;
  for (const Entry& entry : entries_)
    bytes += serialize_value(EntryHeader{entry.file_signature, entry.checksum}) + entry.name + '\0';
  return bytes;
}

DatasetManifest DatasetManifest::deserialize(std::string_view bytes) {
  DatasetManifest manifest;
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\0', sizeof(EntryHeader));
    require(end != std::string_view::npos, "its dataset manifest is truncated; replace the corrupt checkpoint");
    const auto [file_signature, checksum] = deserialize_value<EntryHeader>(bytes);
    manifest.entries_.push_back(
        {std::string(bytes.substr(0, end).substr(sizeof(EntryHeader))), {}, file_signature, checksum});
    bytes.remove_prefix(end + 1);
  }
  return manifest;
}

}  // namespace camfgp
