// The contents of the paper's tables 1 to 4: the methods, and the metrics shown for each.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "camfgp/pipeline/common/text_table.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {

struct Method {
  /// `name` is the value for --rows, and the name of the run directory.
  std::string_view name, label;
  /// Converts the options of the full CAM-FGP to this method's.
  void (*configure)(TrainOptions&);
};

/// Throws for an unknown `name`, and lists the valid names.
const Method& find_method(std::string_view name);

/// The data on which a column's metric is measured.
enum class TestSet : std::uint8_t { standard, unseen, noisy };
std::string to_string(TestSet test_set);

struct MetricColumn {
  std::string label;
  std::string_view metric_key;
  /// A difficulty level or a class name. If both are empty, the column covers all scans.
  std::string_view level, category;
  TestSet test_set = TestSet::standard;
};

struct PaperTableSpec {
  std::string_view title;
  /// The default length of each run.
  Index epoch_count;
  std::vector<std::string> methods;
  std::vector<MetricColumn> columns;
  Cells notes{"Distances are times 1000."};
};

PaperTableSpec get_paper_table(int table_number);

/// `rows` is the "rows" array of ReproductionResult::json. A column without scans in the dataset is omitted.
TextTable fill_paper_table(PaperTableSpec table_spec, const nlohmann::json& rows);

}  // namespace camfgp
