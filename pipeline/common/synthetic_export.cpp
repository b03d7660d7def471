#include "camfgp/pipeline/common/synthetic_export.h"

#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/datasets/shapenet.h"

#include "camfgp/data/io/formats.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/common/overwrite_guard.h"

namespace camfgp {

void write_generated_meshes(const Path& directory, Index shape_count, std::uint64_t seed, bool force) {
  require(shape_count >= 1, "{} shapes were requested; request at least 1", shape_count);
  const OutputSource source = OutputSource::from_description("synth", std::format("seed {}", seed));
  OverwriteGuard guard({}, force);
  for (Index shape_index = 0; shape_index < shape_count; ++shape_index) {
    const Path file = directory / get_generated_category(shape_index) / std::format("{}_{:05}.ply", seed, shape_index);
    const TriangleMesh surface =
        generate_surface(shape_index, Random(seed).derive_stream("generated shapes").derive_stream(shape_index));
    guard.write_output(file, source, [&] { write_cloud(file, merge_duplicate_vertices(surface)); });
  }
}

void write_generated_dataset(const Path& directory, Index shape_count, std::uint64_t seed, bool force) {
  constexpr Index kPointCount = 8192;
  require(shape_count >= 2, "{} shapes cannot make a training and a test split; request at least 2", shape_count);
  const Path train_list = directory / "train.txt", test_list = directory / "test.txt";
  // The count is part of the input, because it determines the split.
  const OutputSource source =
      OutputSource::from_description("synth", std::format("{} shapes of seed {}", shape_count, seed));
  OverwriteGuard guard({}, force);
  for (const Path& path : {train_list, test_list}) guard.add_output(path, source);
  std::string train, test;
  for (Index shape_index = 0; shape_index < shape_count; ++shape_index) {
    const std::string name = to_string(make_generated_id(shape_index, seed)) + ".npy";
    const Path file = directory / kShapeNetCloudDirectory / name;
    guard.write_output(file, source,
                       [&] { write_cloud(file, {generate_seeded_shape(shape_index, kPointCount, seed)}); });
    (shape_index < shape_count - ceil_div(shape_count, 10) ? train : test) += name + '\n';
  }
  guard.write_output(test_list, source, [&] { write_file(test_list, test); });
  guard.write_output(train_list, source, [&] { write_file(train_list, train); });
}

}  // namespace camfgp
