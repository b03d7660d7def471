// libFuzzer's entry points, for the parser that CAMFGP_FUZZ_PARSER names. A camfgp::Error is accepted. Any other
// exception, a violated invariant, a timeout or a sanitizer report is a failure.
#include <sys/time.h>

#include <csignal>
#include <ctime>
#include <iostream>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/datasets/shapenet.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/sensors/box_file.h"
#include "camfgp/data/sensors/camera_file.h"
#include "camfgp/data/sensors/depth.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/inference/model.h"
#include "camfgp/pipeline/training/config_file.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "seeds.h"

namespace camfgp {
namespace {

using Bytes = std::string_view;

const TemporaryDirectory& get_temporary_directory() {
  static const TemporaryDirectory kDirectory;
  return kDirectory;
}

void expect_invariant(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(invariant);
}

/// Whether `function` returns without throwing camfgp::Error.
bool is_accepted(const std::function<void()>& function) try {
  function();
  return true;
} catch (const Error&) {
  return false;
}

std::pair<Bytes, Bytes> split_once(Bytes bytes, char separator = '\0') {
  const Bytes first = bytes.substr(0, bytes.find(separator));
  return {first, bytes.substr(std::min(first.size() + 1, bytes.size()))};
}

void check_cloud_invariants(const Geometry& cloud) {
  expect_invariant(!cloud.get_points().empty() && std::ranges::all_of(cloud.get_points(), is_finite),
                   "points are non-empty and finite");
  for (const Face& face : cloud.mesh.triangles)
    expect_invariant(std::ranges::max(face) < cloud.get_points().size(), "face indices are in range");
  for (const auto& [name, values] : cloud.get_cloud().attributes)
    expect_invariant(values.size() == std::ssize(cloud.get_points()), name.c_str());
}

/// `file_names` is a space-separated list, from which the input's length selects one name.
auto make_cloud_reader(std::string_view file_names) {
  return [candidate_names = split_string(file_names, " ")](Bytes bytes) {
    const Path file =
        write_test_file(get_temporary_directory() / candidate_names[bytes.size() % candidate_names.size()], bytes);
    is_cloud_file(file);
    check_cloud_invariants(read_cloud(file));
  };
}

/// Recomputes each chunk's checksum, which few mutations would preserve.
std::string repair_png_checksums(Bytes bytes) {
  std::string result(bytes.substr(0, 8));
  for (bytes.remove_prefix(result.size()); bytes.size() >= 12;) {
    std::size_t size = 0;
    for (const unsigned char byte : bytes.substr(0, 4)) size = size << 8 | byte;
    if (size > bytes.size() - 12) break;
    result += encode_png_chunk(std::string(bytes.substr(4, 4)), std::string(bytes.substr(8, size)));
    bytes.remove_prefix(size + 12);
  }
  return result.append(bytes);
}

/// The input is the `columns` option and then a file, which is read as text and as floats.
void read_with_columns(Bytes bytes) {
  const auto [columns, content] = split_once(bytes);
  for (const char* name : {"a.txt", "a.bin"}) {
    is_accepted([&, file = write_test_file(get_temporary_directory() / name, content)] {
      check_cloud_invariants(read_cloud(file, {std::string(columns), bytes.size() % 2 == 0}));
    });
  }
}

void read_depth(Bytes bytes) {
  const bool is_png = bytes.starts_with("\x89PNG");
  const char* name = is_png ? "a.png" : bytes.starts_with("\x93") ? "a.npy" : "a.csv";
  const Path file =
      write_test_file(get_temporary_directory() / name, is_png ? repair_png_checksums(bytes) : std::string(bytes));
  const DepthImage image = read_depth_frame(file, "1,1,0,0").image;
  expect_invariant(
      std::ssize(image.depths) == image.width * image.height &&
          std::ranges::all_of(image.depths, [](float depth) { return depth >= 0 && std::isfinite(depth); }),
      "each pixel has a finite depth");
  is_accepted([&] { read_mask(file, image.width, image.height); });
}

/// The first byte selects the width, the channel count and a palette. The others are the samples.
void read_mask_samples(Bytes bytes) {
  if (bytes.empty()) return;
  const int flags = static_cast<unsigned char>(bytes[0]), width = 1 + flags % 16, channel_count = 1 + flags / 16 % 4;
  const int height = static_cast<int>(bytes.size() - 1) / width / channel_count;
  std::vector<int> samples(bytes.begin() + 1, bytes.begin() + 1 + width * height * channel_count);
  const std::string palette(
      flags >= 128 && channel_count == 1 ? bytes.substr(0, std::min<std::size_t>(bytes.size() / 3, 256) * 3) : "");
  const LabelImage mask = read_mask(
      write_test_file(get_temporary_directory() / "m.png", make_png(width, 8, samples, channel_count, palette)), width,
      height);
  expect_invariant(std::ssize(mask.labels) == width * height && std::ranges::min(mask.labels) >= 0,
                   "each pixel has a label");
}

void read_camera(Bytes bytes) {
  const CameraIntrinsics camera =
      read_camera_calibration(write_test_file(get_temporary_directory() / "k", bytes).string(), {"3.png", 640, 576})
          .camera;
  expect_invariant(is_accepted([&] { back_project_depths({2, 1, {1, 1}}, camera); }), "the intrinsics are valid");
}

void read_frame_boxes(Bytes bytes) {
  const auto [labels, calib] = split_once(bytes);
  const std::vector<Box> boxes =
      read_boxes(write_test_file(get_temporary_directory() / "b.txt", labels),
                 calib.empty() ? Path() : write_test_file(get_temporary_directory() / "c.txt", calib), "0.bin");
  for (const Box& box : boxes) expect_invariant(box.transform.matrix().allFinite(), "the boxes are finite");
  expect_invariant(crop_to_boxes(boxes, {kTwoPoints}).size() == boxes.size(), "there is one cloud per box");
}

void read_lists(Bytes bytes) {
  const auto read_list = [&](const Protocol& protocol, const char* list) {
    write_test_file(get_temporary_directory() / list, bytes);
    for (const ShapeFiles& shape : protocol.list_shapes(get_temporary_directory().get_path(), "test"))
      expect_invariant(std::filesystem::exists(shape.complete_path), "the listed files exist");
  };
  if (!bytes.starts_with('[')) return read_list(kShapeNet55, "test.txt");
  if (!is_accepted([&] { read_list(kPcn, "PCN.json"); })) read_list(kKitti, "KITTI.json");
}

/// An input that starts with its JSON header gets the correct length prefix, which few mutations would preserve.
void read_safetensors(Bytes bytes) {
  const auto [header, body] = split_once(bytes);
  const std::string repaired_bytes = encode_bytes<std::size_t>({header.size()}).append(header).append(body);
  std::size_t total_byte_count = 0;
  for (const auto& [name, tensor] : parse_safetensors(bytes.starts_with('{') ? repaired_bytes : bytes, "a").tensors) {
    total_byte_count += tensor.nbytes();
    expect_invariant(std::ssize(tensor.to_vector<double>()) == tensor.numel(), "all tensor values are readable");
  }
  expect_invariant(total_byte_count <= bytes.size(), "the tensors are no larger than the file");
}

void read_config(Bytes bytes) {
  const auto parse_training_config = [&] {
    const TrainingConfig config = TrainingConfig::parse(std::string(bytes));
    expect_invariant(is_accepted([&] { config.require_same_as(TrainingConfig::parse(config.to_json())); }),
                     "the config round-trips");
    is_accepted([&] { config.validate(); });
  };
  if (bytes.contains("network")) return parse_training_config();
  const Architecture architecture = get_network_registry().resolve_architecture(
      write_test_file(get_temporary_directory() / "a.json", bytes).string(), 2048);
  expect_invariant(get_network_registry().parse_architecture(architecture.to_json()) == architecture,
                   "the architecture round-trips");
}

void read_train_options(Bytes bytes) {
  TrainOptions options;
  options.config_path = write_test_file(get_temporary_directory() / "options.json", bytes);
  read_runtime_options(options.config_path);
  apply_config_file(options);
}

/// "KEY=TEXT" sets metadata, and "NAME:BYTES" or "NAME TYPE VALUE SIZE..." sets a tensor; a numeric NAME is an index.
/// A name alone removes either.
void apply_edit(Safetensors& file, Bytes line) {
  if (const auto [key, value] = split_once(line, '='); key != line) {
    file.metadata[std::string(key)] = value;
    return;
  }
  if (const auto [key, value] = split_once(line, ':'); key != line) {
    file.tensors[std::string(key)] =
        Tensor::from_vector<std::uint8_t>({value.begin(), value.end()}, {std::ssize(value)});
    return;
  }
  const Tokens tokens = split_string(line, " ");
  const auto parse_bounded_integer = [&](std::size_t token_index, int max_value) {
    const double value = parse_number(tokens[token_index]).value_or(0);
    return value >= 0 && value <= max_value ? static_cast<Index>(value) : 0;
  };
  if (tokens.empty() || file.tensors.empty()) return;
  const std::string name(
      parse_number(tokens[0])
          ? std::next(file.tensors.begin(), parse_bounded_integer(0, 999) % std::ssize(file.tensors))->first
          : tokens[0]);
  file.metadata.erase(name);
  file.tensors.erase(name);
  if (tokens.size() < 3) return;
  Shape shape;
  for (std::size_t token_index = 3; token_index < std::min<std::size_t>(tokens.size(), 6); ++token_index)
    shape.push_back(parse_bounded_integer(token_index, 64));
  constexpr std::array kDTypes{DType::f32, DType::f64, DType::bf16, DType::i32, DType::u8};
  const DType dtype = kDTypes[parse_bounded_integer(1, 4)];
  file.tensors[name] = Tensor::full(
      shape, is_floating_point(dtype) ? parse_number(tokens[2]).value_or(0) : parse_bounded_integer(2, 255), dtype);
}

/// The input is the file kind, followed by edits to a valid file. The result is saved with a correct checksum, so that
/// the loader passes that check. A checkpoint is resumed in the same way as in `train`.
void read_model_or_checkpoint(Bytes bytes) {
  RunDirectory run_directory(get_temporary_directory().get_path());
  const Path checkpoint = get_temporary_directory() / "checkpoint.safetensors";
  static const std::array kValidFiles = [&] {
    const TrainingConfig config = seeds::make_tiny_training_config();
    const Model model{config.architecture.build()};
    save_model(run_directory.get_model_path(), model);
    DatasetManifest manifest;
    manifest.add_entries("a-0", {});
    run_directory.save_checkpoint({config, manifest, {{1, 0.1, 2, NAN}}, {1, 2}}, Trainer(*model.network, config));
    return std::array{load_safetensors(run_directory.get_model_path()), load_safetensors(checkpoint)};
  }();
  const bool is_model = bytes.starts_with('m');
  Safetensors file = kValidFiles[is_model ? 0 : 1];
  std::string edits(split_once(bytes, '\n').second);
  std::ranges::replace_if(
      edits, [](unsigned char character) { return character > '~'; }, '?');  // the writer accepts only UTF-8
  for (const Bytes line : split_string(edits, "\n")) apply_edit(file, line);
  save_safetensors(is_model ? run_directory.get_model_path() : checkpoint, file);
  if (is_model) {
    const Model model = load_model(run_directory.get_model_path());
    return expect_invariant(std::isfinite(model.normalization.max_radius) && model.scan_distance_threshold >= 0,
                            "the stored distances are valid");
  }
  const Checkpoint loaded_checkpoint = run_directory.load_checkpoint();
  const TrainingConfig& config = loaded_checkpoint.record.config;
  config.validate();
  const auto network = config.architecture.build();
  Trainer trainer(*network, config);
  loaded_checkpoint.restore_trainer(trainer);
}

struct Parser {
  std::string_view name;
  seeds::Seeds (*make_seeds)();
  std::function<void(Bytes)> parse_input;
};

const Parser kParsers[] = {{"ply", seeds::make_ply_seeds, make_cloud_reader("a.ply")},
                           {"pcd", seeds::make_pcd_seeds, make_cloud_reader("a.pcd")},
                           {"npy", seeds::make_numpy_seeds, make_cloud_reader("a.npy")},
                           {"npz", seeds::make_npz_seeds, make_cloud_reader("a.npz")},
                           {"las", seeds::make_las_seeds, make_cloud_reader("a.las")},
                           {"bin", seeds::make_kitti_seeds, make_cloud_reader("a.bin a.pcd.bin a.bin")},
                           {"gzip", seeds::make_gzip_seeds, make_cloud_reader("a.xyz.gz")},
                           {"table", seeds::make_table_seeds, make_cloud_reader("a.csv a.pts a.xyzn a.xyzrgb")},
                           {"columns", seeds::make_column_seeds, read_with_columns},
                           {"ptx", seeds::make_ptx_seeds, make_cloud_reader("a.ptx")},
                           {"obj", seeds::make_obj_seeds, make_cloud_reader("a.obj")},
                           {"off", seeds::make_off_seeds, make_cloud_reader("a.off")},
                           {"stl", seeds::make_stl_seeds, make_cloud_reader("a.stl")},
                           {"gltf", seeds::make_gltf_seeds, make_cloud_reader("a.gltf")},
                           {"depth", seeds::make_depth_seeds, read_depth},
                           {"mask", seeds::make_mask_seeds, read_mask_samples},
                           {"camera", seeds::make_camera_seeds, read_camera},
                           {"boxes", seeds::make_box_seeds, read_frame_boxes},
                           {"lists", seeds::make_list_seeds, read_lists},
                           {"safetensors", seeds::make_safetensors_seeds, read_safetensors},
                           {"config", seeds::make_config_seeds, read_config},
                           {"options", seeds::make_option_seeds, read_train_options},
                           {"stored", seeds::make_model_and_checkpoint_seeds, read_model_or_checkpoint}};

const Parser* selected_parser = nullptr;
double time_limit_seconds = INFINITY;

/// libFuzzer's timeouts use wall time, which is unreliable on a loaded machine.
void set_cpu_timeout(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

/// Lists the parsers if none is selected. With CAMFGP_FUZZ_SECONDS, writes the seeds to the directory argv[1].
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {  // NOLINT(readability-identifier-naming)
  const char *name = std::getenv("CAMFGP_FUZZ_PARSER"), *seconds = std::getenv("CAMFGP_FUZZ_SECONDS");
  if (name == nullptr) {
    for (const Parser& parser : kParsers) std::cout << parser.name << '\n';
    std::exit(0);
  }
  selected_parser = std::ranges::find(kParsers, name, &Parser::name);
  require(selected_parser != std::end(kParsers), "there is no parser {}; run without CAMFGP_FUZZ_PARSER to list them",
          name);
  set_thread_count(1);
  std::signal(SIGPROF, [](int) { std::abort(); });
  // The files that the seeds refer to.
  for (const char* file :
       {"my data.bin", "shapenet_pc/chair-1.npy", "shapenet_pc/lamp.npy", "test/complete/chair/1.pcd",
        "test/partial/chair/1/00.pcd", "cars/frame_1_car_2.pcd", "bboxes/frame_1_car_2.txt"}) {
    write_test_file(get_temporary_directory() / file, kGltfBuffer);
  }
  if (seconds == nullptr) return 0;
  time_limit_seconds = std::stod(seconds);
  for (int seed_index = 0; const std::string& seed : selected_parser->make_seeds()) {
    write_test_file(Path((*arguments)[1]) / std::format("seed-{}", seed_index++), seed);
    selected_parser->parse_input(seed);  // a rejected seed terminates the program
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  constexpr int kInputTimeoutSeconds = 5;
  set_cpu_timeout(kInputTimeoutSeconds);
  is_accepted([&] { selected_parser->parse_input({data, size}); });
  set_cpu_timeout(0);
  if (static_cast<double>(std::clock()) > time_limit_seconds * CLOCKS_PER_SEC) {
    std::filesystem::remove_all(get_temporary_directory().get_path());  // libFuzzer exits without running destructors
    std::raise(SIGUSR1);
  }
  return 0;
}

}  // namespace camfgp
