#include <doctest/doctest.h>

#include "camfgp/cuda/communicator.h"
#include "camfgp/cuda/cuda.h"
#include "polling_mock.h"

using namespace camfgp;

TEST_CASE("Communicator::synchronize waits for the stream, and throws as soon as NCCL reports an asynchronous error") {
  const auto communicator = cuda::create_communicator(cuda::get_device(0), cuda::create_communicator_id(), 0, 2);
  emulator::busy_query_count = 100;
  communicator->synchronize();
  CHECK(emulator::busy_query_count == 0);

  emulator::busy_query_count = 100;
  emulator::error_query_count = 60;
  emulator::async_error = ncclRemoteError;
  const doctest::Contains expected_message("NCCL reported an asynchronous error");
  CHECK_THROWS_WITH_AS(communicator->synchronize(), expected_message, Error);
  CHECK(emulator::busy_query_count == 60);

  emulator::async_error = ncclSuccess;
  CHECK_THROWS_WITH_AS(communicator->start_all_reduce({}), expected_message, Error);
  CHECK_THROWS_WITH_AS(communicator->synchronize(), expected_message, Error);
}
