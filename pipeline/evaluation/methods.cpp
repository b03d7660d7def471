#include "camfgp/pipeline/evaluation/methods.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {
namespace {

struct Source {
  std::string name;  // empty unless the argument is NAME=PATH
  MethodRun run;
  /// The training config without its seed, and that seed. Both are empty if they are unknown.
  std::string config, seed;
};

/// A path that exists is never split, because it may contain "=".
std::pair<std::string, Path> split_argument(const Path& argument) {
  const std::size_t offset = argument.native().find('=');
  std::error_code ignored_error;
  if (offset == std::string::npos || std::filesystem::exists(argument, ignored_error)) return {"", argument};
  return {argument.native().substr(0, offset), argument.native().substr(offset + 1)};
}

std::vector<Path> list_models(const Path& path) {
  if (path == kPretrainedModelName || !is_existing_directory(path)) return {path};
  std::vector<Path> models = list_files_recursively(path);
  std::erase_if(models, [](const Path& file) { return file.filename() != kRunModel; });
  require(!models.empty(), "{}: has no {}; pass a run, a directory of runs, or a model's file", path.string(),
          kRunModel);
  return models;
}

void read_training_config(Source& source) {
  nlohmann::json config = nlohmann::json::parse(load_model(source.run.path).provenance);
  if (!config.contains("seed")) return;
  source.seed = config["seed"].dump();
  config.erase("seed");
  config["is_checkpoint"] = source.run.path.filename() == kRunCheckpoint;
  source.config = config.dump();
}

std::vector<Source> list_sources(const std::vector<Path>& model_arguments,
                                 const std::vector<Path>& prediction_arguments) {
  std::vector<Source> sources;
  for (const Path& argument : model_arguments) {
    const auto [name, path] = split_argument(argument);
    for (const Path& model_path : list_models(path)) sources.push_back({name, {model_path, true}});
  }
  for (const Path& argument : prediction_arguments) {
    const auto [name, path] = split_argument(argument);
    sources.push_back({name, {path, false}});
  }
  if (sources.size() == 1) return sources;
  // A wrong path is reported now, and not after the earlier sources are evaluated.
  for (std::set<Path> paths; Source& source : sources) {
    require(paths.insert(resolve_path(source.run.path)).second, "{}: is given twice; remove one",
            source.run.path.string());
    if (source.run.is_model) read_training_config(source);
    require(source.run.is_model || is_existing_directory(source.run.path), ErrorKind::filesystem,
            "{}: is not a directory; check `predictions`", source.run.path.string());
  }
  return sources;
}

bool belongs_to_group(const Source& source, const std::vector<Source>& group) {
  if (!source.name.empty() || !group[0].name.empty()) return source.name == group[0].name;
  return !source.config.empty() && source.config == group[0].config &&
         !std::ranges::contains(group, source.seed, &Source::seed);
}

/// A model is named by its run's directory.
std::string format_run_name(const MethodRun& run) {
  return (run.path.filename() == kRunModel && run.path.has_parent_path() ? run.path.parent_path() : run.path).string();
}

/// "runs/base-1" and "runs/base-2" give "runs/base-*".
std::string format_group_name(const std::vector<Source>& group) {
  if (!group[0].name.empty()) return group[0].name;
  std::string prefix = format_run_name(group[0].run), suffix = prefix;
  if (group.size() == 1) return prefix;
  for (const Source& source : group)
    prefix.erase(std::ranges::mismatch(prefix, format_run_name(source.run)).in1, prefix.end());
  for (const Source& source : group) {
    while (!format_run_name(source.run).substr(prefix.size()).ends_with(suffix)) suffix.erase(0, 1);
  }
  return prefix + '*' + suffix;
}

}  // namespace

std::vector<Method> group_methods(const std::vector<Path>& model_arguments,
                                  const std::vector<Path>& prediction_arguments) {
  std::vector<std::vector<Source>> groups;
  for (const Source& source : list_sources(model_arguments, prediction_arguments)) {
    const auto group = std::ranges::find_if(groups, [&](const auto& other) { return belongs_to_group(source, other); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(source);
  }
  std::vector<Method> methods;
  for (const std::vector<Source>& group : groups) {
    const std::string name = format_group_name(group);
    const bool is_ambiguous =
        group[0].name.empty() && group.size() > 1 && std::ranges::count(groups, name, format_group_name) > 1;
    Method& method = methods.emplace_back(
        is_ambiguous ? std::format("{} and {} more", format_run_name(group[0].run), group.size() - 1) : name);
    for (const Source& source : group) method.runs.push_back(source.run);
  }
  return methods;
}

}  // namespace camfgp
