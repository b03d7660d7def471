#include "camfgp/pipeline/training/training_schedule.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "camfgp/nn/schedule.h"

namespace camfgp {
namespace {

struct Schedule {
  std::string_view name;
  /// As in nn/schedule.h.
  double (*compute_fraction)(double begin, double end, double warmup_fraction);
};

double compute_constant_schedule(double /*begin*/, double end, double warmup_fraction) {
  return std::min(1.0, end / warmup_fraction);
}

double compute_exponential_schedule(double begin, double end, double warmup_fraction) {
  constexpr double kFinalFraction = 0.02;
  return std::min(end / warmup_fraction,
                  std::pow(kFinalFraction, 1 - compute_linear_schedule(begin, 1, warmup_fraction)));
}

/// Halves the rate after each third of the run.
double compute_step_schedule(double begin, double end, double warmup_fraction) {
  return std::min(end / warmup_fraction, std::pow(0.5, std::floor(3 * begin)));
}

constexpr Schedule kSchedules[] = {{"linear", compute_linear_schedule},
                                   {"cosine", compute_cosine_schedule},
                                   {"exponential", compute_exponential_schedule},
                                   {"step", compute_step_schedule},
                                   {"constant", compute_constant_schedule}};

const Schedule& find_schedule(const std::string& name) {
  std::string names;
  for (const Schedule& schedule : kSchedules) {
    if (schedule.name == name) return schedule;
    names.append(names.empty() ? "" : ", ").append(schedule.name);
  }
  throw_error("`schedule` must be one of {}, got \"{}\"", names, name);
}

}  // namespace

void require_valid_schedule(const std::string& name) { find_schedule(name); }

double compute_progress(const RunRecord& record) {
  const TrainingConfig& config = record.config;
  const Index step_count = std::ssize(record.history);
  if (config.step_count > 0) return std::min(1.0, 1.0 * step_count / config.step_count);
  if (step_count == 0) return 0;
  const double elapsed_seconds =
      record.schedule.empty() ? record.history.back().elapsed_seconds : record.schedule[step_count - 1];
  return std::min(1.0, elapsed_seconds / config.duration_seconds);
}

double compute_learning_rate(const RunRecord& record) {
  // The first step's fraction of a timed run is not known in advance, so kFirstStepFraction is a low estimate.
  constexpr double kFirstStepFraction = 1e-3;
  const TrainingConfig& config = record.config;
  const Index step_count = std::ssize(record.history);
  const double progress = compute_progress(record);
  const double step_fraction = config.step_count > 0 ? 1.0 / config.step_count
                               : step_count > 0      ? progress / step_count
                                                     : kFirstStepFraction;
  return config.learning_rate *
         find_schedule(config.schedule).compute_fraction(progress, progress + step_fraction, config.warmup_fraction);
}

std::vector<double> extract_timed_schedule(const RunRecord& record, const Path& directory) {
  if (record.config.step_count > 0 || !record.schedule.empty()) return record.schedule;
  require(record.history.back().elapsed_seconds >= record.config.duration_seconds,
          "{}: this timed run is unfinished, so its schedule is not yet known; finish it with `resume`",
          directory.string());
  std::vector<double> schedule(record.history.size());
  std::ranges::transform(record.history, schedule.begin(), &StepRecord::elapsed_seconds);
  return schedule;
}

}  // namespace camfgp
