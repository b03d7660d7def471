#include "camfgp/data/datasets/split_record.h"

#include <algorithm>
#include <ranges>

#include "camfgp/base/error.h"
#include "camfgp/base/file_checksum.h"
#include "camfgp/base/limits.h"
#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/sample_order.h"

namespace camfgp {
namespace {

/// With 42 bits, 10,000 test shapes and 60,000 training shapes have a false match in one of 3,000 datasets.
constexpr int kDigitCount = 7, kBitsPerDigit = 6, kHashBitCount = kDigitCount * kBitsPerDigit;
constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";
constexpr char kSetSeparator = ',';
/// The record is a part of a safetensors header. Beyond this size, the training shapes are omitted.
constexpr std::size_t kMaxTextSize = limit::kMaxHeaderBytes - (1 << 20);
constexpr std::uint64_t kNoHash = 0;

struct ShapeHashes {
  std::uint64_t name = kNoHash, content = kNoHash;
};

std::vector<ShapeHashes> compute_hashes(const ShapeList& shapes, ShapeMatching matching) {
  const auto truncate_hash = [](std::uint64_t hash) { return hash >> (64 - kHashBitCount); };
  const Index shape_count = std::ssize(shapes);
  std::vector<ShapeHashes> hashes(shape_count);
  parallel_for(shape_count, [&](Index i) {
    const Path& path = shapes[i].complete_path;
    if (matching.by_name) hashes[i].name = truncate_hash(Random(0).derive_stream(to_string(shapes[i].id)).next_bits());
    // The bytes of a file that holds many shapes identify none of them.
    const bool is_shared_file =
        (i > 0 && shapes[i - 1].complete_path == path) || (i + 1 < shape_count && shapes[i + 1].complete_path == path);
    if (matching.by_content && !is_shared_file) hashes[i].content = truncate_hash(compute_file_checksum({&path, 1}));
  });
  return hashes;
}

std::string encode_hashes(const std::set<std::uint64_t>& hashes) {
  std::string text;
  for (const std::uint64_t hash : hashes) {
    for (int shift = kHashBitCount - kBitsPerDigit; shift >= 0; shift -= kBitsPerDigit)
      text += kDigits[(hash >> shift) % kDigits.size()];
  }
  return text;
}

std::set<std::uint64_t> decode_hashes(std::string_view text) {
  std::set<std::uint64_t> hashes;
  for (; !text.empty(); text.remove_prefix(kDigitCount)) {
    std::uint64_t hash = 0;
    for (const char digit : text.substr(0, kDigitCount)) hash = hash << kBitsPerDigit | kDigits.find(digit);
    hashes.insert(hashes.end(), hash);
  }
  return hashes;
}

}  // namespace

void SplitRecord::add_shapes(const Dataset& dataset, ShapeUsage usage, ShapeMatching matching) {
  const bool is_training = usage == ShapeUsage::training;
  const std::vector<Index> shape_indices =
      select_evenly_spaced_indices(dataset.size() - dataset.get_generated_count(), 0);
  for (const ShapeHashes& hashes : compute_hashes(list_complete_files(dataset, shape_indices), matching)) {
    if (hashes.name != kNoHash) (is_training ? training_names_ : validation_names_).insert(hashes.name);
    if (hashes.content != kNoHash) (is_training ? training_contents_ : validation_contents_).insert(hashes.content);
  }
}

void SplitRecord::add_training_shapes(const SplitRecord& earlier_record) {
  training_names_.insert(earlier_record.training_names_.begin(), earlier_record.training_names_.end());
  training_contents_.insert(earlier_record.training_contents_.begin(), earlier_record.training_contents_.end());
}

SplitRecord SplitRecord::copy_validation_names() const {
  SplitRecord record;
  record.validation_names_ = validation_names_;
  return record;
}

std::vector<ShapeUsage> SplitRecord::find_usages(const ShapeList& shapes, ShapeMatching matching) const {
  matching.by_content = matching.by_content && !(training_contents_.empty() && validation_contents_.empty());
  std::vector<ShapeUsage> usages;
  usages.reserve(shapes.size());
  for (const ShapeHashes& hashes : compute_hashes(shapes, matching)) {
    usages.push_back(training_contents_.contains(hashes.content)     ? ShapeUsage::training
                     : validation_contents_.contains(hashes.content) ? ShapeUsage::validation
                     : training_names_.contains(hashes.name)         ? ShapeUsage::training
                     : validation_names_.contains(hashes.name)       ? ShapeUsage::validation
                                                                     : ShapeUsage::unseen);
  }
  return usages;
}

std::string SplitRecord::serialize() const {
  if (empty()) return "";
  const std::string validation_text =
      encode_hashes(validation_names_) + kSetSeparator + encode_hashes(validation_contents_) + kSetSeparator;
  const std::string text =
      validation_text + encode_hashes(training_names_) + kSetSeparator + encode_hashes(training_contents_);
  return text.size() <= kMaxTextSize ? text : validation_text + kSetSeparator;
}

SplitRecord SplitRecord::parse(std::string_view text) {
  SplitRecord record;
  if (text.empty()) return record;
  std::vector<std::string_view> fields;
  for (const auto field : std::views::split(text, kSetSeparator)) fields.emplace_back(field.begin(), field.end());
  const auto is_valid = [](std::string_view field) {
    return field.size() % kDigitCount == 0 && field.find_first_not_of(kDigits) == std::string_view::npos;
  };
  require(fields.size() == 4 && std::ranges::all_of(fields, is_valid),
          "metadata key 'split' must be 4 lists of hashes with {} digits each; replace the corrupt file", kDigitCount);
  record.validation_names_ = decode_hashes(fields[0]);
  record.validation_contents_ = decode_hashes(fields[1]);
  record.training_names_ = decode_hashes(fields[2]);
  record.training_contents_ = decode_hashes(fields[3]);
  return record;
}

ShapeList list_complete_files(const Dataset& dataset, const std::vector<Index>& shape_indices) {
  ShapeList shapes;
  for (const Index shape_index : shape_indices) {
    if (const std::vector<Path> files = dataset.get_files(shape_index); !files.empty())
      shapes.push_back({dataset.get_id(shape_index), files[0]});
  }
  return shapes;
}

}  // namespace camfgp
