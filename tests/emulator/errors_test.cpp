#include <doctest/doctest.h>

#include <utility>

#include "camfgp/cuda/cuda.h"
#include "camfgp/tensor/tensor.h"
#include "emulator.h"

using namespace camfgp;

namespace {

/// Uploads, launches, captures, replays, frees a graph and its memory, and downloads.
double double_three_times(Device& gpu) {
  const Tensor value = Tensor::from_vector<float>({1}, {1}, gpu);
  {
    const auto step = gpu.capture([&] { gpu.add(value, value.to(value.dtype())); });
    for (int call_index = 0; call_index < 3; ++call_index) step();
  }
  return value.item();
}

}  // namespace

TEST_CASE("a failure of any CUDA runtime call is reported, and the GPU remains usable") {
  Device& gpu = cuda::get_device(0);
  CHECK(double_three_times(gpu) == 8);
  const int initial_call_count = emulator::call_count;
  double_three_times(gpu);
  const int calls_per_run = emulator::call_count - initial_call_count;
  CHECK(calls_per_run > 20);
  for (int call_index = 1; call_index <= calls_per_run; ++call_index) {
    INFO("call ", call_index);
    emulator::failing_call_index = emulator::call_count + call_index;
    CHECK_THROWS_WITH_AS(double_three_times(gpu), doctest::Contains("CUDA could not"), Error);
  }
  CHECK(double_three_times(gpu) == 8);
}

TEST_CASE("GPU operations restore the calling thread's CUDA context") {
  int caller_context = 0;
  emulator::current_context = &caller_context;
  CHECK(double_three_times(cuda::get_device(0)) == 8);
  CHECK(std::exchange(emulator::current_context, nullptr) == &caller_context);
}
