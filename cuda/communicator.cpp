#include "camfgp/cuda/communicator.h"

#ifdef CAMFGP_HAS_NCCL
#include <nccl.h>

#include <thread>

#include "camfgp/cuda/gpu.h"
#include "camfgp/cuda/shared_library.h"

namespace camfgp::cuda {
namespace {

struct NcclApi {
  SharedLibrary library{"NCCL", CAMFGP_NCCL_FILE, CAMFGP_NCCL_DIRECTORY};
  decltype(&ncclGetErrorString) get_error_string = CAMFGP_LOAD_SYMBOL(ncclGetErrorString);
  decltype(&ncclGetUniqueId) get_unique_id = CAMFGP_LOAD_SYMBOL(ncclGetUniqueId);
  decltype(&ncclCommInitRank) init_rank = CAMFGP_LOAD_SYMBOL(ncclCommInitRank);
  decltype(&ncclCommAbort) abort_communicator = CAMFGP_LOAD_SYMBOL(ncclCommAbort);
  decltype(&ncclCommGetAsyncError) get_async_error = CAMFGP_LOAD_SYMBOL(ncclCommGetAsyncError);
  decltype(&ncclGroupStart) begin_group = CAMFGP_LOAD_SYMBOL(ncclGroupStart);
  decltype(&ncclGroupEnd) end_group = CAMFGP_LOAD_SYMBOL(ncclGroupEnd);
  decltype(&ncclAllReduce) all_reduce = CAMFGP_LOAD_SYMBOL(ncclAllReduce);

  void check_status(ncclResult_t result) const {
    if (result != ncclSuccess)
      throw_error(ErrorKind::device_failure,
                  "NCCL failed: {}; give each rank a separate GPU, or set NCCL_DEBUG=WARN for details",
                  get_error_string(result));
  }
};

const NcclApi& get_nccl() {
  static const NcclApi api;
  return api;
}

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(Gpu& gpu, const ncclUniqueId& id, int rank, int world_size) : gpu_(gpu) {
    const auto guard = gpu_.make_current();
    check_status(cudaStreamCreateWithFlags(&communication_stream_, cudaStreamNonBlocking), "create a stream");
    check_status(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event");
    get_nccl().check_status(get_nccl().init_rank(&communicator_, world_size, id, rank));
  }
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  ~NcclCommunicator() override {
    if (abort_thread_.joinable()) {
      abort_thread_.join();
    } else {
      get_nccl().abort_communicator(communicator_);  // ncclCommDestroy would wait for ranks that may be dead
    }
    gpu_.check_status_deferred(cudaEventDestroy(event_), "free an event");
    gpu_.check_status_deferred(cudaStreamDestroy(communication_stream_), "free a stream");
  }

  void start_all_reduce(std::span<const Tensor> tensors) override {
    const auto guard = gpu_.make_current();
    if (abort_thread_.joinable()) throw_async_error();
    wait_for_stream(communication_stream_, gpu_.get_stream());
    get_nccl().check_status(get_nccl().begin_group());
    for (const Tensor& tensor : tensors) {
      auto* values = tensor.data<float>();
      get_nccl().check_status(get_nccl().all_reduce(values, values, tensor.numel(), ncclFloat, ncclSum, communicator_,
                                                    communication_stream_));
    }
    get_nccl().check_status(get_nccl().end_group());
  }

  void wait_for_all_reduces() override {
    const auto guard = gpu_.make_current();
    wait_for_stream(gpu_.get_stream(), communication_stream_);
  }

  void synchronize() override {
    const auto guard = gpu_.make_current();
    if (abort_thread_.joinable()) throw_async_error();
    for (;; std::this_thread::yield()) {
      const cudaError_t stream_status = cudaStreamQuery(gpu_.get_stream());
      get_nccl().check_status(get_nccl().get_async_error(communicator_, &async_error_));
      if (async_error_ != ncclSuccess && async_error_ != ncclInProgress) break;
      if (stream_status != cudaErrorNotReady) return check_status(stream_status, "synchronize the stream");
    }
    // ncclCommAbort stops the blocked kernels at once, but returns only when the graphs that contain them are
    // destroyed.
    abort_thread_ = std::thread(get_nccl().abort_communicator, communicator_);
    throw_async_error();
  }

 private:
  [[noreturn]] void throw_async_error() const {
    throw_error(
        ErrorKind::device_failure,
        "NCCL reported an asynchronous error: {}; check the other ranks and the network, or set NCCL_DEBUG=WARN",
        get_nccl().get_error_string(async_error_));
  }

  /// During a capture this also forks the communication stream into the graph, and joins it again.
  void wait_for_stream(cudaStream_t waiting_stream, cudaStream_t source_stream) {
    check_status(cudaEventRecord(event_, source_stream), "record an event");
    check_status(cudaStreamWaitEvent(waiting_stream, event_, 0), "wait for an event");
  }

  Gpu& gpu_;
  cudaStream_t communication_stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
  ncclComm_t communicator_ = nullptr;
  ncclResult_t async_error_ = ncclSuccess;
  std::thread abort_thread_;  // started at the first asynchronous error, after which communicator_ is invalid
};

}  // namespace

bool has_nccl() { return true; }

std::string create_communicator_id() {
  ncclUniqueId id;
  get_nccl().check_status(get_nccl().get_unique_id(&id));
  return {id.internal, sizeof id.internal};
}

std::unique_ptr<Communicator> create_communicator(Device& gpu, const std::string& communicator_id, int rank,
                                                  int world_size) {
  ncclUniqueId id;
  communicator_id.copy(id.internal, sizeof id.internal);
  return std::make_unique<NcclCommunicator>(static_cast<Gpu&>(gpu), id, rank, world_size);
}

}  // namespace camfgp::cuda

#else

namespace camfgp::cuda {

bool has_nccl() { return false; }

std::string create_communicator_id() {
  throw_error("this program was built without NCCL; install it and build again, or use one GPU");
}

std::unique_ptr<Communicator> create_communicator(Device& /*gpu*/, const std::string& /*communicator_id*/, int /*rank*/,
                                                  int /*world_size*/) {
  throw_error("{}", create_communicator_id());
}

}  // namespace camfgp::cuda

#endif
