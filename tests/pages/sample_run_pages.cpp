// Writes check.py's inputs: synthetic run pages, and clouds to render. Usage: sample_run_pages DIRECTORY TITLE
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/render/run_page.h"
#include "chair_scene.h"

using namespace camfgp;

namespace {

RunReport make_long_run_report(const std::string& title) {
  constexpr Index kStepCount = 2'000'000;
  RunReport run_report{
      .title = title, .metadata = {{"Data", title}, {"Steps", "2,000,000"}}, .input_baseline_cd_l1 = 0.031};
  Random random(0);
  for (Index step = 1; step <= kStepCount; ++step) {
    const double progress = 1.0 * step / kStepCount, base_loss = 0.01 + 0.2 / (1 + 90 * progress);
    run_report.losses.push_back(progress > 0.5 && progress < 0.55 ? NAN
                                                                  : 3 * base_loss * random.sample_uniform(0.8, 1.2));
    run_report.learning_rates.push_back(1e-3 * std::min(20 * progress, (1 - progress) / 0.95));
    run_report.elapsed_seconds.push_back(7200 * progress);
    if (step % (kStepCount / 20) == 0) run_report.validation.emplace_back(step, base_loss);
  }
  run_report.samples = {make_chair_scene(), {"Diverged", make_chair_scene().scan, Points(100, {NAN, NAN, NAN})}, {}};
  run_report.samples[0].title = title;
  return run_report;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Path output_directory = argv[1];
  write_run_page(output_directory / "long.html", make_long_run_report(argv[2]));
  write_run_page(output_directory / "empty.html", {});
  write_run_page(output_directory / "odd.html",
                 {.losses = {NAN, HUGE_VAL}, .learning_rates = {0}, .validation = {{0, 0.02}, {2, NAN}}});
  const Scene chair = make_chair_scene();
  write_cloud(output_directory / "scan.ply", {chair.scan});
  write_cloud(output_directory / "completion.ply", {chair.completion});
  write_cloud(output_directory / "truth.ply", {chair.ground_truth});
}
