#include "launcher.h"

#include <algorithm>
#include <cstdlib>

#ifdef CAMFGP_HAS_MPI
#include <mpi.h>
#endif

namespace camfgp {
namespace {

/// Reads the environment variables that Open MPI's and MPICH's launchers set.
int get_launched_world_size() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets variables
    if (const char* value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return 1;
}

#ifdef CAMFGP_HAS_MPI
/// MPI's default error handler aborts the job, so return codes need no checks.
class MpiProcessGroup final : public ProcessGroup {
 public:
  MpiProcessGroup() {
    int thread_support = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &thread_support);
    MPI_Comm node_communicator = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_communicator);
    rank_info_ = get_communicator_rank_info(MPI_COMM_WORLD);
    local_rank_info_ = get_communicator_rank_info(node_communicator);
    MPI_Comm_free(&node_communicator);
    require(rank_info_.world_size == get_launched_world_size(),
            "this mpirun belongs to a different MPI implementation; use the one that camfgp was built with");
  }

  RankInfo get_rank_info() const override { return rank_info_; }
  RankInfo get_local_rank_info() const override { return local_rank_info_; }

  void all_reduce_sum(const Tensor& values) const override {
    constexpr Index kChunkSize = 1 << 20;  // MPI counts are int, and MPI allocates a copy of the buffer that it reduces
    for (Index offset = 0; offset < values.numel(); offset += kChunkSize) {
      const auto element_count = static_cast<int>(std::min(kChunkSize, values.numel() - offset));
      MPI_Allreduce(MPI_IN_PLACE, values.data<float>() + offset, element_count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
  }

  std::vector<std::string> all_gather(const std::string& bytes) const override {
    std::vector<int> sizes(rank_info_.world_size), offsets(rank_info_.world_size + 1);
    const auto size = static_cast<int>(bytes.size());
    MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < rank_info_.world_size; ++rank) offsets[rank + 1] = offsets[rank] + sizes[rank];
    std::string buffer(offsets.back(), '\0');
    MPI_Allgatherv(bytes.data(), size, MPI_BYTE, buffer.data(), sizes.data(), offsets.data(), MPI_BYTE, MPI_COMM_WORLD);
    std::vector<std::string> payloads(rank_info_.world_size);
    for (int rank = 0; rank < rank_info_.world_size; ++rank) payloads[rank] = buffer.substr(offsets[rank], sizes[rank]);
    return payloads;
  }

 private:
  static RankInfo get_communicator_rank_info(MPI_Comm communicator) {
    RankInfo rank_info;
    MPI_Comm_rank(communicator, &rank_info.rank);
    MPI_Comm_size(communicator, &rank_info.world_size);
    return rank_info;
  }

  RankInfo rank_info_, local_rank_info_;
};
#endif

}  // namespace

#ifdef CAMFGP_HAS_MPI

const ProcessGroup& get_launched_process_group() {
  if (get_launched_world_size() <= 1) return get_single_process_group();
  static const MpiProcessGroup process_group;
  return process_group;
}

void finalize_process_group() {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized != 0) MPI_Finalize();
}

#else

const ProcessGroup& get_launched_process_group() {
  require(get_launched_world_size() <= 1,
          "this program was built without MPI; install Open MPI's headers and build it again");
  return get_single_process_group();
}

void finalize_process_group() {}

#endif

}  // namespace camfgp
