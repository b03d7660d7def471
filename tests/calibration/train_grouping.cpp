// Trains the network that groups a scene's regions into objects.
//
// Each round agglomerates new scenes with the network of the round before, and labels the pairs that it scores, so the
// network learns on the regions that its own merges produce (Nunez-Iglesias et al., 2013).
#include <algorithm>
#include <numeric>
#include <print>

#include "camfgp/autograd/tape.h"
#include "camfgp/base/threads.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/segmentation/grouping_network.h"
#include "camfgp/data/segmentation/scene_segmenter.h"
#include "camfgp/data/synthetic/generated_scenes.h"
#include "camfgp/models/training_optimizer.h"
#include "camfgp/nn/losses.h"
#include "support/segmentation_scores.h"

using namespace camfgp;

namespace {

struct Examples {
  std::vector<float> features, labels;
};

/// For each node, the label of one of its points. Table pixels that the sensor blurred into an edge go to its object.
std::vector<std::int32_t> label_nodes(const GeneratedScene& scene, const SurfaceGraph& graph) {
  std::vector<std::int32_t> labels(graph.nodes.size());
  for (std::size_t i = 0; i < graph.node_indices.size(); ++i) {
    if (graph.node_indices[i] >= 0 && scene.labels[i] > 0) labels[graph.node_indices[i]] = scene.labels[i];
  }
  for (int pass = 0; pass < 3; ++pass) {
    for (const auto [first, second] : graph.edges) {
      if (labels[first] == 0 || labels[second] == 0) labels[first] = labels[second] = labels[first] + labels[second];
    }
  }
  return labels;
}

std::int32_t find_majority_label(const Region& region, const std::vector<std::int32_t>& node_labels) {
  std::map<std::int32_t, int> counts;
  for (const auto& [hash, index] : region.samples) ++counts[node_labels[index]];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// Without a `network`, the labels decide the merges. An error costs more between large regions, so a pair is recorded
/// with a probability that grows with the smaller one's size.
Examples collect_examples(const GeneratedScene& scene, const GroupingNetwork* network, Random random) {
  SceneSegmenter segmenter(
      scene.points, {.viewpoint = random.sample_int(7) > 0 ? std::optional<Point>(Point::Zero()) : std::nullopt});
  const std::vector<std::int32_t> node_labels = label_nodes(scene, segmenter.get_surface_graph());
  const bool corrects_errors = random.sample_int(2) == 0;
  Examples examples;
  segmenter.segment_objects([&](const RegionGraph& graph, const RegionPairs& pairs) {
    std::vector<float> logits = network ? (*network)(graph, pairs) : std::vector<float>(pairs.indices.size());
    for (std::size_t i = 0; i < logits.size(); ++i) {
      const Region &a = graph.regions[pairs.indices[i].first], &b = graph.regions[pairs.indices[i].second];
      const std::int32_t label = find_majority_label(a, node_labels);
      const bool is_same = label > 0 && label == find_majority_label(b, node_labels);
      const double size = std::min(a.node_count, b.node_count);
      if (random.sample_uniform() < size / 300) {
        examples.features.append_range(std::span(pairs.features).subspan(i * kPairFeatureCount, kPairFeatureCount));
        examples.labels.push_back(is_same);
      }
      if (!network) logits[i] = static_cast<float>(random.sample_uniform(0, 8));
      if (!is_same && (!network || (corrects_errors && size > 50))) logits[i] = -1;
    }
    return logits;
  });
  return examples;
}

void train_network(GroupingNetwork& network, const Examples& examples, double epoch_count, Random random) {
  constexpr Index kBatchSize = 1024;
  const Index example_count = std::ssize(examples.labels);
  const auto step_count = static_cast<Index>(epoch_count * static_cast<double>(example_count) / kBatchSize);
  Muon optimizer(network.get_parameters(), {kTrainingAdamWOptions});
  double mean_loss = 0;
  for (Index step = 0; step < step_count; ++step) {
    Examples batch;
    for (Index i = 0; i < kBatchSize; ++i) {
      const Index index = random.sample_int(example_count);
      batch.features.append_range(std::span(examples.features).subspan(index * kPairFeatureCount, kPairFeatureCount));
      batch.labels.push_back(examples.labels[index]);
    }
    optimizer.set_learning_rate(0.006 * static_cast<double>(step_count - step) / static_cast<double>(step_count));
    Tape tape;
    const Tensor loss =
        binary_cross_entropy_with_logits(network(Tensor::from_vector(batch.features, {kBatchSize, kPairFeatureCount})),
                                         Tensor::from_vector(batch.labels, {kBatchSize, 1}));
    tape.backward(loss);
    optimizer.step();
    optimizer.zero_grad();
    mean_loss += (loss.item() - mean_loss) / static_cast<double>(std::min<Index>(step + 1, 200));
  }
  std::print("{} examples, loss {:.4f}; ", example_count, mean_loss);
}

void print_validation_scores(const SceneGenerator& generator, const GroupingNetwork& network) {
  constexpr Index kSceneCount = 200;
  SegmentationScores scores;
  for (Index i = 0; i < kSceneCount; ++i) {
    const GeneratedScene scene = generator.generate_scene(Random(1).derive_stream(i));
    SceneSegmenter segmenter(scene.points, {.viewpoint = Point::Zero()});
    scores.add_scene(segmenter.segment_objects(std::cref(network)).labels, scene.labels);
  }
  std::println("held-out recall {:.3f}, false positives {:.3f}", scores.get_recall(), scores.get_false_positive_rate());
  std::fflush(stdout);
}

}  // namespace

int main(int argument_count, char** arguments) {
  if (argument_count < 3)
    return std::println(stderr, "Usage: train_grouping MESH_DIRECTORY OUTPUT [SCENE_COUNT [SEED]]"), 2;
  const Index scene_count = argument_count > 3 ? std::stol(arguments[3]) : 12000;
  const Random random = Random(argument_count > 4 ? std::stoul(arguments[4]) : 0).derive_stream("grouping");
  std::vector<TriangleMesh> meshes, validation_meshes;
  for (int index = 0; const Path& path : list_cloud_files(arguments[1]))
    (++index % 10 == 0 ? validation_meshes : meshes).push_back(read_cloud(path).mesh);
  const SceneGenerator generator(scene_count / 4, random.derive_stream("shapes"), std::move(meshes));
  const SceneGenerator validation_generator(300, Random(1), std::move(validation_meshes));
  GroupingNetwork network;
  network.get_parameters().initialize(random.derive_stream("weights"));
  Examples examples;
  for (Index round = 0; const double fraction : {0.05, 0.3, 0.65}) {
    const Random round_random = random.derive_stream(round);
    std::vector<Examples> scene_examples(std::lround(fraction * static_cast<double>(scene_count)));
    parallel_for(std::ssize(scene_examples), [&](Index i) {
      const Random stream = round_random.derive_stream(i);
      scene_examples[i] = collect_examples(generator.generate_scene(stream), round > 0 ? &network : nullptr,
                                           stream.derive_stream("pairs"));
    });
    for (const auto& [features, labels] : scene_examples) {
      examples.features.append_range(features);
      examples.labels.append_range(labels);
    }
    train_network(network, examples, 10, round_random);
    save_safetensors(arguments[2], {network.get_parameters().get_state_dict()});
    print_validation_scores(validation_generator, network);
    ++round;
  }
}
