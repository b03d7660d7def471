#include "camfgp/pipeline/evaluation/results.h"

#include <algorithm>

namespace camfgp {
namespace {

using SamplePointers = std::vector<const SampleResult*>;
using MetricsMember = Metrics SampleResult::*;

/// Applies `average_function` to each group of samples with the same `key`.
std::map<std::string, Metrics> average_by_key(const SamplePointers& samples, std::string SampleResult::* key,
                                              Metrics (*average_function)(const SamplePointers&, MetricsMember),
                                              MetricsMember member = &SampleResult::metrics) {
  std::map<std::string, SamplePointers> groups;
  for (const SampleResult* sample : samples) groups[sample->*key].push_back(sample);
  std::map<std::string, Metrics> means;
  for (const auto& [name, group] : groups) means[name] = average_function(group, member);
  return means;
}

Metrics average_groups(const std::map<std::string, Metrics>& groups) {
  std::vector<Metrics> values(groups.size());
  std::ranges::transform(groups, values.begin(), [](const auto& group) { return group.second; });
  return average_metrics(values);
}

Metrics average_samples(const SamplePointers& samples, MetricsMember member) {
  std::vector<Metrics> values(samples.size());
  std::ranges::transform(samples, values.begin(), member);
  return average_metrics(values);
}

Metrics average_over_scans(const SamplePointers& samples, MetricsMember member) {
  Metrics mean = average_samples(samples, member);
  mean.consistency = average_groups(average_by_key(samples, &SampleResult::track, average_samples, member)).consistency;
  return mean;
}

Metrics average_over_classes(const SamplePointers& samples, MetricsMember member) {
  return average_groups(average_by_key(samples, &SampleResult::category, average_over_scans, member));
}

}  // namespace

void aggregate_metrics(Evaluation& result) {
  SamplePointers sample_pointers;
  for (const SampleResult& sample : result.samples) sample_pointers.push_back(&sample);
  const auto average_function = result.is_averaged_by_scan() ? average_over_scans : average_over_classes;
  result.overall = average_function(sample_pointers, &SampleResult::metrics);
  result.input_baseline = average_function(sample_pointers, &SampleResult::input_baseline);
  result.per_class_mean = average_over_classes(sample_pointers, &SampleResult::metrics);
  result.per_scan_mean = average_over_scans(sample_pointers, &SampleResult::metrics);
  result.classes = average_by_key(sample_pointers, &SampleResult::category, average_over_scans);
  result.levels = average_by_key(sample_pointers, &SampleResult::level, average_function);
  result.scan_count = std::ssize(sample_pointers);
}

}  // namespace camfgp
