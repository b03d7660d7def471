#pragma once

#include "camfgp/pipeline/common/input_files.h"
#include "camfgp/pipeline/evaluation/option_table.h"
#include "commands.h"

namespace camfgp {

/// Adds the options of every command that reads depth images and LiDAR frames.
inline void add_input_options(CLI::App& command, InputOptions& options) {
  const std::string depth_group = "Depth images (.png, .npy, .csv)", lidar_group = "LiDAR frames";
  CLI::Option* intrinsics =
      command.add_option("--intrinsics", options.intrinsics, "fx,fy,cx,cy, or a camera file: JSON, YAML or a matrix")
          ->group(depth_group);
  command
      .add_option("--depth-scale", options.depth_scale,
                  "The factor from pixel value to depth [the camera file's, or 0.001]")
      ->group(depth_group)
      ->needs(intrinsics);
  add_path_option(command, "--mask", options.mask_path,
                  "A PNG or NPY mask that is 0 outside the object, or a directory of them")
      ->group(depth_group)
      ->needs(intrinsics);
  CLI::Option* boxes =
      add_path_option(command, "--boxes", options.boxes_path,
                      "Rows of x y z length width height yaw [label], corners, or KITTI labels; or a directory")
          ->group(lidar_group);
  add_path_option(command, "--calib", options.calibration_path,
                  "For KITTI labels: the calib file, or a directory of them")
      ->group(lidar_group)
      ->needs(boxes);
  const std::string table_group = "Text tables and .bin files";
  command.add_option("--columns", options.table.columns, kColumnsHelp)->group(table_group);
  command.add_flag("--decimal-comma", options.table.decimal_comma, kDecimalCommaHelp)->group(table_group);
}

}  // namespace camfgp
