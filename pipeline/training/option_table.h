// Each training option is declared once, as a row of the table in option_table.cpp. The command line's flags, Python's
// keywords, the range checks and the config's JSON are all generated from it.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "camfgp/pipeline/common/option.h"

namespace camfgp {

struct TrainingConfig;
struct TrainOptions;

enum class TrainCommand : std::uint8_t { train, reproduce };

/// The options of `command`, except for the data and the output directory. `options` must outlive the result.
std::vector<Option> bind_train_options(TrainOptions& options, TrainCommand command = TrainCommand::train);

/// "no_hotn" gives "hotn", and "half" gives "no_half".
std::string get_opposite_keyword(const std::string& keyword);

/// Returns the members of `config` that have an option, by their keywords, as a config file holds them.
nlohmann::json serialize_config_keywords(const TrainingConfig& config);

nlohmann::json serialize_config(const TrainingConfig& config);
/// A missing key keeps its default, because earlier formats lack some keys. Unknown keys are ignored.
TrainingConfig deserialize_config(const nlohmann::json& object);

/// Throws if a member of `config` is outside its option's range.
void require_config_in_range(const TrainingConfig& config);

}  // namespace camfgp
