#include "camfgp/data/datasets/official.h"

#include <algorithm>

#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/datasets/shapenet.h"

namespace camfgp {
namespace {

/// The shape list on which a benchmark's published results are computed.
struct OfficialList {
  std::string_view name;
  const Protocol* protocol;
  Index shape_count, point_count;
  /// The result of `compute_shape_checksum`, or 0 if only the shape count is known.
  std::uint64_t checksum;
};

constexpr std::string_view kUnseen21 = "ShapeNet Unseen-21";

constexpr std::array<OfficialList, 7> kOfficialLists{{{"ShapeNet-55", &kShapeNet55, 10518, 8192, 0x2d3d265c92d0e58c},
                                                      {"ShapeNet-34", &kShapeNet55, 3400, 8192, 0x00ec63cc9eee662e},
                                                      {kUnseen21, &kShapeNet55, 2305, 8192, 0xffc046c0c6f19473},
                                                      {"PCN", &kPcn, 1200, 16384, 0xdf2d6a835fa79c67},
                                                      {"KITTI", &kKitti, 2401, 16384, 0x0b7b7704abff0628},
                                                      {"Completion3D validation", &kCompletion3d, 800, 2048, 0},
                                                      {"MVP", &kMvp, 1600, 2048, 0}}};

/// The fingerprint prefixes of ShapeNet-55's training list, with and without its validation shapes.
constexpr std::array<std::string_view, 2> kShapeNet55TrainingPrefixes{"shapenet55-41952-", "shapenet55-41752-"};

/// WordNet's ids for ShapeNetCore's classes.
constexpr std::pair<std::string_view, std::string_view> kClassNames[] = {
    {"02691156", "airplane"},    {"02747177", "trash bin"},    {"02773838", "bag"},        {"02801938", "basket"},
    {"02808440", "bathtub"},     {"02818832", "bed"},          {"02828884", "bench"},      {"02843684", "birdhouse"},
    {"02871439", "bookshelf"},   {"02876657", "bottle"},       {"02880940", "bowl"},       {"02924116", "bus"},
    {"02933112", "cabinet"},     {"02942699", "camera"},       {"02946921", "can"},        {"02954340", "cap"},
    {"02958343", "car"},         {"02992529", "cellphone"},    {"03001627", "chair"},      {"03046257", "clock"},
    {"03085013", "keyboard"},    {"03207941", "dishwasher"},   {"03211117", "display"},    {"03261776", "earphone"},
    {"03325088", "faucet"},      {"03337140", "file cabinet"}, {"03467517", "guitar"},     {"03513137", "helmet"},
    {"03593526", "jar"},         {"03624134", "knife"},        {"03636649", "lamp"},       {"03642806", "laptop"},
    {"03691459", "loudspeaker"}, {"03710193", "mailbox"},      {"03759954", "microphone"}, {"03761084", "microwave"},
    {"03790512", "motorbike"},   {"03797390", "mug"},          {"03928116", "piano"},      {"03938244", "pillow"},
    {"03948459", "pistol"},      {"03991062", "flowerpot"},    {"04004475", "printer"},    {"04074963", "remote"},
    {"04090263", "rifle"},       {"04099429", "rocket"},       {"04225987", "skateboard"}, {"04256520", "sofa"},
    {"04330267", "stove"},       {"04379243", "table"},        {"04401088", "telephone"},  {"04460130", "tower"},
    {"04468005", "train"},       {"04530566", "watercraft"},   {"04554684", "washer"}};

/// The checksum is independent of the order of the shapes.
std::uint64_t compute_shape_checksum(const std::vector<ShapeId>& ids) {
  std::uint64_t sum = 0;
  for (const ShapeId& id : ids) sum += Random(0).derive_stream(to_string(id)).next_bits();
  return sum;
}

const OfficialList* find_official_list(std::string_view protocol_name, const std::vector<ShapeId>& ids) {
  for (const OfficialList& list : kOfficialLists) {
    if (list.protocol->name == protocol_name && list.shape_count == std::ssize(ids) &&
        (list.checksum == 0 || list.checksum == compute_shape_checksum(ids))) {
      return &list;
    }
  }
  return nullptr;
}

const OfficialList* find_official_list(const Dataset& dataset) {
  return find_official_list(dataset.get_protocol_name(), dataset.get_ids());
}

std::string describe_list_mismatch(const Dataset& dataset) {
  std::string list_sizes;
  for (const OfficialList& list : kOfficialLists) {
    if (list.protocol->name != dataset.get_protocol_name()) continue;
    list_sizes += std::format("{}{} has {}", list_sizes.empty() ? "" : ", ", list.name, list.shape_count);
  }
  if (list_sizes.empty())
    return dataset.is_benchmark() ? "this protocol's official list is not known" : "this is your own data";
  return std::format("these {} shapes are not an official list ({})", dataset.size(), list_sizes);
}

/// Returns the training split in `list_directory_path` if it has this fingerprint, and null otherwise.
std::unique_ptr<Dataset> find_training_set(const Path& list_directory_path, const std::string& fingerprint) {
  try {
    for (const auto& [hold_out, is_stratified] : {std::pair(true, true), {true, false}, {false, false}}) {
      auto training_set =
          open_dataset(list_directory_path, "train", {.hold_out = hold_out, .is_stratified = is_stratified});
      if (training_set->compute_fingerprint() == fingerprint) return training_set;
    }
  } catch (const Error&) {
    return nullptr;  // there is no training list, or some of its files are missing
  }
  return nullptr;
}

Index count_shared_shapes(const Dataset& first, const Dataset& second) {
  std::set<std::string> names;
  for (Index shape_index = 0; shape_index < first.size(); ++shape_index)
    names.insert(to_string(first.get_id(shape_index)));
  Index shared_count = 0;
  for (Index shape_index = 0; shape_index < second.size(); ++shape_index)
    shared_count += names.contains(to_string(second.get_id(shape_index))) ? 1 : 0;
  return shared_count;
}

}  // namespace

bool is_official_list(std::string_view protocol_name, const std::vector<ShapeId>& ids) {
  return find_official_list(protocol_name, ids) != nullptr;
}

BenchmarkCompliance check_benchmark_compliance(const Dataset& dataset, Index evaluated_count, const CloudSizes& sizes) {
  const OfficialList* list = find_official_list(dataset);
  BenchmarkCompliance compliance;
  if (list == nullptr) compliance.protocol_deviations.push_back(describe_list_mismatch(dataset));
  if (evaluated_count < dataset.size())
    compliance.protocol_deviations.push_back(
        std::format("only {} of the {} shapes were scored", evaluated_count, dataset.size()));
  if (list == nullptr) return compliance;
  compliance.benchmark = list->name;
  const auto check_point_counts = [&](std::string_view cloud_kind, const std::set<Index>& point_counts) {
    const auto mismatch =
        std::ranges::find_if(point_counts, [&](Index point_count) { return point_count != list->point_count; });
    if (mismatch != point_counts.end())
      compliance.protocol_deviations.push_back(
          std::format("a {} has {} points, not {}", cloud_kind, *mismatch, list->point_count));
  };
  check_point_counts("truth", sizes.ground_truth_point_counts);
  check_point_counts("prediction", sizes.prediction_point_counts);
  return compliance;
}

void require_no_training_overlap(const Dataset& dataset, const Path& root, const std::string& training_fingerprint,
                                 const Path& model_path) {
  if (dataset.get_protocol_name() != kShapeNet55.name || !training_fingerprint.starts_with(kShapeNet55.name)) return;
  const bool is_shapenet55 = std::ranges::any_of(
      kShapeNet55TrainingPrefixes, [&](std::string_view prefix) { return training_fingerprint.starts_with(prefix); });
  const OfficialList* list = find_official_list(dataset);
  require(!is_shapenet55 || list == nullptr || list->name != kUnseen21,
          "{}: was trained on ShapeNet-55, which has most of the shapes of Unseen-21; train on ShapeNet-34",
          model_path.string());
  for (const Path& list_directory_path : find_sibling_list_directories(root)) {
    const auto training_set = find_training_set(list_directory_path, training_fingerprint);
    const Index overlap_count = training_set ? count_shared_shapes(dataset, *training_set) : 0;
    require(overlap_count == 0,
            "{}: was trained on {}, which has {} of these {} test shapes; train on a list without them",
            model_path.string(), list_directory_path.string(), overlap_count, dataset.size());
  }
}

std::string get_class_name(const std::string& category) {
  for (const auto& [id, name] : kClassNames) {
    if (id == category) return std::string(name);
  }
  return category;
}

}  // namespace camfgp
