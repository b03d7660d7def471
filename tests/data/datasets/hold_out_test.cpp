// The selection of validation shapes, and the record of a model's splits.
#include <algorithm>
#include <filesystem>
#include <format>
#include <map>
#include <set>
#include <string>

#include "camfgp/data/datasets/split_record.h"
#include "data/helpers.h"
#include "support/box.h"

using namespace camfgp;

namespace {

/// Boxes with different `seed` values have different bytes.
void write_box(const Path& path, Index seed) { write_cloud(path, make_box_mesh({0, 0, 0}, {1 + 0.01 * seed, 1, 1})); }

std::set<std::string> list_names(const Path& root, std::string_view split, const DatasetOptions& options = {}) {
  const auto dataset = open_dataset(root, split, options);
  std::set<std::string> names;
  for (const ShapeId& id : dataset->get_ids()) names.insert(to_string(id));
  return names;
}

SplitRecord record_splits(const Path& root, bool hold_out = true) {
  SplitRecord record;
  record.add_shapes(*open_dataset(root, "train", {.hold_out = hold_out}), ShapeUsage::training);
  record.add_shapes(*open_dataset(root, "val", {.hold_out = hold_out}), ShapeUsage::validation);
  return SplitRecord::parse(record.serialize());
}

/// Has `shape_count` ids, whose files do not exist.
class NamedDataset final : public Dataset {
 public:
  explicit NamedDataset(Index shape_count) : Dataset(create_ids(shape_count), 0) {}

  std::string get_protocol_name() const override { return "shapes"; }
  std::vector<Path> get_files(Index shape_index) const override { return {get_id(shape_index).name}; }
  TrainingPair sample_training_pair(Index /*shape_index*/, Random /*random*/) const override { return {}; }
  TestCase load_test_case(Index /*shape_index*/) const override { return {}; }

 private:
  static std::vector<ShapeId> create_ids(Index shape_count) {
    std::vector<ShapeId> ids(shape_count);
    for (Index i = 0; i < shape_count; ++i) ids[i] = {"chair", std::to_string(i)};
    return ids;
  }
};

}  // namespace

TEST_CASE("48 meshes hold out 8 across their classes, and an added file changes at most two of those") {
  const TemporaryDirectory root;
  for (Index i = 0; i < 48; ++i) write_box(root / std::format("class{}/shape{}.ply", i < 24 ? 0 : i / 8, i), i);
  const auto validation_dataset = open_dataset(root.get_path(), "val");
  std::map<std::string, int> counts_by_class;
  for (const ShapeId& id : validation_dataset->get_ids()) ++counts_by_class[id.category];
  CHECK(validation_dataset->size() == 8);
  CHECK(counts_by_class.size() == 4);
  CHECK(counts_by_class.at("class0") >= 3);
  CHECK(list_names(root.get_path(), "val", {.is_stratified = false}) == std::set<std::string>{"class0-shape0"});

  const std::set<std::string> original_names = list_names(root.get_path(), "val");
  for (const char* name : {"class0/a.ply", "class0/shape15b.ply", "class4/z.ply"}) {
    write_box(root / name, 100);
    const std::set<std::string> updated_names = list_names(root.get_path(), "val");
    CHECK(std::ranges::count_if(original_names, [&](const std::string& id) { return updated_names.contains(id); }) >=
          6);
    std::filesystem::remove(root / name);
  }
}

TEST_CASE("a class keeps its only shape for training") {
  const TemporaryDirectory root;
  for (Index i = 0; i < 10; ++i) write_box(root / std::format("{}/{}.ply", i == 0 ? "a" : "b", i), i);
  CHECK(list_names(root.get_path(), "train").contains("a-0"));
}

TEST_CASE("a split record keeps its validation shapes when files are added, renamed, copied or edited") {
  const TemporaryDirectory root;
  for (Index i = 0; i < 4; ++i) write_box(root / std::format("m{}.ply", i), i);
  const SplitRecord record = record_splits(root.get_path());
  const auto list_held_out = [&] { return list_names(root.get_path(), "val", {.evaluated_record = &record}); };
  CHECK(list_held_out() == std::set<std::string>{"other-m0"});
  write_box(root / "a.ply", 10);
  std::filesystem::rename(root / "m1.ply", root / "0.ply");
  std::filesystem::copy(root / "m2.ply", root / "1.ply");
  write_box(root / "m3.ply", 11);
  CHECK(list_held_out() == std::set<std::string>{"other-m0"});
  std::filesystem::rename(root / "m0.ply", root / "m1.ply");  // to the name of a training shape
  CHECK(list_held_out() == std::set<std::string>{"other-m1"});
  std::filesystem::remove(root / "m1.ply");
  CHECK(list_held_out() == std::set<std::string>{"other-a"});
  std::filesystem::rename(root / "m2.ply", root / "a.ply");
  expect_error(list_held_out, {"0.ply: the model was trained on this shape", "no held-out shape remains"});
}

TEST_CASE("a training shape is skipped in another directory's test split, and a different shape of its name is not") {
  const TemporaryDirectory root;
  for (Index i = 0; i < 2; ++i) write_box(root / std::format("first/{}.ply", i), i);
  const SplitRecord record = record_splits(root / "first", false);
  write_box(root / "second/test/renamed.ply", 0);
  write_box(root / "second/test/1.ply", 5);
  std::string warnings;
  const DatasetOptions options{.on_file_skipped = [&](const std::string& warning) { warnings += warning; },
                               .evaluated_record = &record};
  CHECK(list_names(root / "second", "test", options) == std::set<std::string>{"other-1"});
  CHECK(warnings.contains("renamed.ply: the model was trained on this shape"));
  expect_error([&] { list_names(root / "first", "val", options); }, {"and on 1 more", "no held-out shape remains"});
}

TEST_CASE("a name in the training list is excluded from the other lists") {
  const TemporaryDirectory root;
  for (Index i = 0; i < 4; ++i)
    write_cloud(root / std::format("shapenet_pc/a-{}.npy", i), {generate_random_points(4, Random(i))});
  write_test_file(root / "train.txt", "a-0.npy\na-1.npy\n");
  write_test_file(root / "val.txt", "a-1.npy\na-2.npy\n");
  write_test_file(root / "test.txt", "a-0.npy\na-3.npy\n");
  CHECK(list_names(root.get_path(), "val") == std::set<std::string>{"a-2"});
  const SplitRecord record = record_splits(root.get_path());
  write_cloud(root / "shapenet_pc/a-0.npy", {generate_random_points(4, Random(9))});
  CHECK(list_names(root.get_path(), "test", {.evaluated_record = &record}) == std::set<std::string>{"a-3"});
  CHECK(open_dataset(root.get_path(), "all")->size() == 4);
}

TEST_CASE("shapes of the same name in several splits get distinct ids when all splits are opened") {
  const TemporaryDirectory root;
  for (Index seed = 0; const char* name : {"train/a/1.ply", "train/a/2.ply", "test/a/1.ply", "val/a/test-1.ply"})
    write_box(root / name, seed++);
  CHECK(list_names(root.get_path(), "all") == std::set<std::string>{"a-train-1", "a-2", "a-test-1", "a-test-1_"});
}

TEST_CASE("a split record takes 7 bytes per hash, and a corrupt one is rejected") {
  SplitRecord record;
  record.add_shapes(NamedDataset(60'000), ShapeUsage::training, {.by_content = false});
  const std::string text = record.serialize();
  CHECK(text.size() == 7 * 60'000 + 3);
  CHECK(SplitRecord::parse(text) == record);
  CHECK(record.find_usages({{{"chair", "59999"}}, {{"chair", "60000"}}}) ==
        std::vector{ShapeUsage::training, ShapeUsage::unseen});
  for (const char* corrupt_text : {",,", ",,,,", "012345,,,", "012345!,,,"})
    expect_error([&] { SplitRecord::parse(corrupt_text); }, {"'split'", "corrupt"});
}
