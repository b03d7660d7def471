// The direct C++ call that is overhead.py's baseline for the C and Python interfaces.
#include <ctime>

#include "camfgp/base/threads.h"
#include "camfgp/pipeline/inference/scan_completer.h"

using namespace camfgp;

/// Returns the call's CPU time in seconds. The scan is borrowed if `is_borrowed`, and otherwise moved.
extern "C" double measure_call_seconds(const Point* points, std::size_t point_count, bool is_borrowed,
                                       int requested_thread_count) {
  static const LoadedModel model(kPretrainedModelName, "cpu", "auto");
  set_thread_count(requested_thread_count);
  Geometry owned_cloud(Points(points, points + (is_borrowed ? 0 : point_count)));
  const std::clock_t start = std::clock();
  is_borrowed ? model.completer.complete_buffer({points, point_count, DType::f64, sizeof(Point), sizeof(double)})
              : model.completer(std::move(owned_cloud));
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}
