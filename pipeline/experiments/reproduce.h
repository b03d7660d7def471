#pragma once

#include "camfgp/pipeline/common/text_table.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {

struct ReproduceOptions {
  int table_number = 1;
  /// Applies to every row. `run_directory` is the directory of the entire table, and `architecture` the size of
  /// CAM-FGP.
  TrainOptions training;
  Path unseen_directory;                  // table 2's Unseen-21
  std::vector<std::string> method_names;  // if not empty, replaces the table's default rows
  Index seed_count = 1;                   // of the full CAM-FGP
  Index max_shape_count = 0;              // as in EvalOptions
  double noise_stddev = 0;                // if > 0, adds a column with CD-L2 on noisy scans
};

struct ReproductionResult {
  TextTable table;
  /// Each row's unscaled metrics, as `eval` prints them.
  std::string json;
};

/// Trains and evaluates each row, and writes the table as Markdown, LaTeX and CSV. Repeating the call resumes an
/// interrupted one. Only the root rank gets the result.
ReproductionResult reproduce_table(const ReproduceOptions& options, const TensorOptions& tensor_options = {},
                                   const ProgressCallbacks& callbacks = {},
                                   const ProcessGroup& process_group = get_single_process_group());

}  // namespace camfgp
