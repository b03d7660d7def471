// The seed corpus of valid inputs. For a parser that reads two files, a zero byte separates them.
#pragma once

#include "camfgp/pipeline/training/training_config.h"
#include "data/npz_archive.h"
#include "support/box.h"
#include "support/depth_png.h"
#include "support/tiny_network.h"

namespace camfgp::seeds {

using Seeds = std::vector<std::string>;

/// Returns `inputs` plus write_cloud's output for a cloud without attributes, a mesh and a cloud with every attribute.
inline Seeds append_writer_seeds(const std::string& file_name, Seeds inputs = {}) {
  const TemporaryDirectory directory;
  PointCloud attributed_cloud{{{836419.839, 818050.752, 4.88}, {836420, 818051, 5}}};
  attributed_cloud.set_attribute(kColors, {{200, 10, 10, 255}, {0, 1, 2, 3}});
  attributed_cloud.set_attribute(kIntensities, {1, 0.5});
  attributed_cloud.set_attribute(kNormals, {{0, 0, 1}, {1, 0, 0}});
  attributed_cloud.set_attribute(kAddedFlags, {0, 1});
  for (const char* name : {"classification", "label"})
    attributed_cloud.set_attribute(name, AttributeArray::from_values(std::vector{2, 64}));
  for (const Geometry& cloud :
       {Geometry{kTwoPoints}, Geometry(make_box_mesh({0, 0, 0}, {1, 2, 3})), Geometry(attributed_cloud)}) {
    for (const Encoding encoding : {Encoding::binary, Encoding::ascii}) {
      write_cloud(directory / file_name, cloud, encoding);
      inputs.push_back(read_file(directory / file_name));
    }
  }
  return inputs;
}

inline Seeds make_ply_seeds() {
  return append_writer_seeds("a.ply",
                             {kMeshPly, encode_utf16(kPly), make_ply_with_lists(),
                              make_binary_ply("big", "short", 1, encode_bytes<std::int16_t>({1, 2, 3}, true))});
}

inline Seeds make_pcd_seeds() {
  return append_writer_seeds("a.pcd", {kPcd, make_compressed_pcd(), replace_substrings(kPcd, "POINTS 2\n", "")});
}

inline Seeds make_numpy_seeds() {
  return append_writer_seeds(
      "a.npy", {make_npy("'>f8'", true, "1, 1, 7", encode_bytes<double>({1, 2, 3, 0.5, 0, 1, 0}, true), 2),
                make_npy("'|u1'", false, "3, 33", std::string(99, '\1'))});
}

inline Seeds make_npz_seeds() {
  const std::string labels = make_npy("'<i2'", false, "2,", "abcd");
  return {make_npz({{"points", kTwoPointsNpy}, {"colors", kTwoPointsNpy}, {"label", labels}}),
          make_npz({{"x", labels}, {"y", labels}, {"z", labels}, {"faces", make_npy("'|u1'", false, "1, 3", "\1\1\1")}},
                   true)};
}

inline Seeds make_las_seeds() {
  Seeds files = append_writer_seeds("a.las");
  // Version 1.4, with a 64-bit point count and the records after it.
  std::string extended_file = files[0];
  extended_file[25] = 4;
  extended_file.replace(96, 4, encode_bytes<int>({255})).insert(227, std::string(20, '\0') + encode_bytes<Index>({2}));
  files.push_back(extended_file);
  return files;
}

inline Seeds make_kitti_seeds() { return {encode_bytes(std::vector<float>(20, 1.5))}; }

inline Seeds make_table_seeds() {
  return append_writer_seeds("a.csv",
                             {"2\n1 2 3 -7 200 10 10\n4 5 6 9 0 0 0\n1\n7 8 9 1 1 1 1\n", encode_utf16("1\t2\t3\r\n"),
                              "Title\n\"Id\";\"X (m)\";Northing;Points:2\n1;1,5;2;3\n2;NA;#N/A;\n3;4;5;6\n",
                              "# x y z\n\"a\" 1 2 3\n\"b\" 4 5 6 # note\n", ",0,1,2\n0,1.5,2,3\n1,4,5,6\n2,7,8,9\n"});
}

inline Seeds make_column_seeds() {
  return {std::string("_,y,x,z(m),label") + '\0' + "P1\t1,500\t2,500\t3\t7\n",
          std::string("x y z r g b") + '\0' + encode_bytes(std::vector<float>(12, 0.5))};
}

inline Seeds make_ptx_seeds() {
  const std::string header = "2\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n4 5 6 1\n";
  return {header + "1 2 3 0.5\n0 0 0 0.5\n" + header + "0 0 0 0.5\n1 2 3 0.5 9 8 7\n"};
}

inline Seeds make_obj_seeds() { return {kObj, "vn 0 1 0\nv 1 2 3 1 0.2 0\nv 0 0 0\nv 1 0 0\nf -3/1/1 2//2 \\\n3\n"}; }

inline Seeds make_off_seeds() { return {kOff, "STCNOFF1 0 0\n1 2 3 0 0 1 1 0.2 0 1 0.5 0.5\n"}; }

inline Seeds make_stl_seeds() {
  return {kStl, std::format("{:<80}", "solid") + encode_bytes<int>({1}) +
                    encode_bytes<float>({0, 0, 1, 0, 0, 0, 3, 0, 0, 0, 2, 0}) + "  "};
}

inline Seeds make_gltf_seeds() {
  Seeds files{
      kGltf,
      replace_substrings(kGltf, R"("scenes":[{"nodes":[0]}],)", ""),
      replace_substrings(kGltf, R"("uri":"absent.png")", R"("bufferView":0,"mimeType":"image/png")"),
      replace_substrings(kGltf, R"("COLOR_0":2},"indices":1,"mode":5)", R"("NORMAL":0},"mode":4)"),
      replace_substrings(kGltf, R"("VEC3")", R"("VEC3","sparse":{"count":1,"values":{"bufferView":0,"byteOffset":36},
"indices":{"bufferView":0,"byteOffset":49,"componentType":5121}})"),
      replace_substrings(kGltf, R"({"mesh":0})", R"({"children":[1],"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,0,0,5,1]},
{"mesh":0,"scale":[2,3,1],"rotation":[0,0,1,0],"translation":[1,0,0],
"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":0,"SCALE":0,"ROTATION":2}}}})")};
  files.insert(files.end(), {make_glb(kGltf), make_glb(files.back())});
  return files;
}

inline Seeds make_depth_seeds() {
  return {make_png(3, 16, {2000, 0, 1000, 65535, 4000, 300}), make_png(2, 8, {1, 1, 1, 9, 9, 9}, 3),
          make_png(2, 8, {0, 1}, 1, "aaabbb"), make_npy("'<u2'", true, "1, 2", "abcd"), "0,5;0,6;\n0,7;0,8;0,9\n"};
}

inline Seeds make_mask_seeds() {
  return {'\7' + std::string(32, '\0') + "\1\2\3\xFE\xFD\xFC" + std::string(34, '\xFF'),
          '\x33' + std::string(64, '\xFF')};
}

inline Seeds make_camera_seeds() {
  return {
      "525 520 319.5 239.5",
      "525;0;319,5\n0;520;239,5\n0;0;1\n",
      "frame,fx,cx,fy,cy\n3,525,319,520,239\n",
      "Resolution x,640\nResolution y,576\nFx,525\nFy,520\nPPx,319\nPPy,239\nDistorsion,Brown Conrady\n",
      std::string("header:\n  seq: 1\nwidth: 640\nheight: 576\ndistortion_model: equidistant\nD: [0.1, 0, 0, 0]\n") +
          "K: [525, 0, 319, 0, 520, 239, 0, 0, 1]\nbinning_x: 0\nroi: {x_offset: 0, y_offset: 0}\n---\n",
      R"({"3":{"cam_K":[525,0,319,0,520,239,0,0,1],"depth_scale":0.1}})",
      R"({"depth":{"fx":500,"fy":500,"ppx":319,"ppy":239,"model":2,"coeffs":[0.1,0,0,0,0]}})",
      R"({"k1":0.1,"frames":[{"file_path":"3.jpg","fl_x":999,"fl_y":999,"cx":640,"cy":576,"w":1280,"h":1152}]})",
      R"({"CalibrationInformation":{"Cameras":[{"Location":"CALIBRATION_CameraLocationD0","Intrinsics":{"ModelType":
"CALIBRATION_LensDistortionModelBrownConrady","ModelParameters":[0.5,0.5,0.5,0.5,0.5,0,0,0.9,0,0,0,0,0,0]}}]}})"};
}

inline Seeds make_box_seeds() {
  return {"10 5 0 4 2 1 0.6435 0.93 Car\n",
          "Class,Yaw,X,Y,Z,H,W,L\nCar,0.6435,10,5,0,1,2,4\n",
          "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n",
          kKittiLabels + '\0' + kKittiCalibration,
          "frame,cx,cy,cz,l,w,h,qw,qx,qy,qz\n0,1,2,3,4,2,1,1,0,0,0\n1,1,2,3,4,2,1,1,0,0,0\n",
          "x y z l w h pitch (deg) yaw (deg)\n1 2 3 4 2 1 10 90\n"};
}

inline Seeds make_list_seeds() {
  return {"chair-1.npy\r\n# note\nclouds/lamp.npy\n", R"([{"taxonomy_id":"chair","test":["1"],"train":[]} /* note */])",
          R"([{"taxonomy_id":"car","test":["frame_1_car_2"]}])"};
}

inline Seeds make_safetensors_seeds() {
  const TemporaryDirectory directory;
  save_safetensors(directory / "a",
                   {{{"a", Tensor::full({2, 3}, 1)}, {"b", Tensor::zeros({0}, DType::bf16)}}, {{"k", "v"}}});
  return {read_file(directory / "a"),
          R"({"__metadata__":{"k":"v"},"a":{"dtype":"I32","shape":[1,2],"data_offsets":[0,8]},
"b":{"dtype":"F64","shape":[0,3,1],"data_offsets":[8,8]}})" +
              std::string(9, '\0')};
}

/// It has few tensors, because each loader input writes and reads all of them.
inline TrainingConfig make_tiny_training_config() {
  CamFgpConfig config = make_tiny_config();
  config.channel_counts = {2, 2, 2};
  config.state_count = config.seed_count = config.fine_channel_count = 2;
  config.seed_depth = config.coarse_depth = config.fine_depth = 0;
  config.use_dcpm = config.use_fusion = false;
  return {.architecture = config};
}

inline Seeds make_config_seeds() {
  return {make_tiny_training_config().to_json(), make_tiny_config().to_json(),
          R"({"network":{"architecture":"pcn","output_points":64}})"};
}

inline Seeds make_option_seeds() {
  return {R"({"steps": 1e2, "--Rate": "0.1", "hotn": false, "level_weights": [1, 2], "device": "cpu", "data": "a"})",
          R"({"time": "2m", "arch": {"base": "camfgp-light"}, /* a comment */ "loss": "cd-l2", "mirror": "xz"})"};
}

/// Two gzip members, each of four equal rows.
inline Seeds make_gzip_seeds() {
  const std::string member = encode_bytes<std::uint8_t>(
      {31, 139, 8, 0, 0, 0, 0, 0, 2, 3, 51, 84, 48, 82, 48, 230, 50, 196, 32, 1, 212, 173, 168, 128, 24, 0, 0, 0});
  return {member + member};
}

inline Seeds make_model_and_checkpoint_seeds() {
  return {"model\nnetwork=" + make_tiny_training_config().architecture.to_json(),
          "model\nformat_version=1\ngap_limit\nreach=0.5\nframe=scan\nrotations=any\nprovenance={}",
          "model\nformat=camfgp model\narchitecture=camfgp\ngap_limit=0.1",
          "checkpoint\nrecipe=" + make_tiny_training_config().to_json(),
          std::string("checkpoint\nschedule 1 2 3\ninventory:stamp...checksuma-0") + '\0',
          "checkpoint\nformat_version=2\nhistory 1 0.5 2 4\nextra 0 1 3"};
}

}  // namespace camfgp::seeds
