#include "camfgp/cuda/cublas.h"

#include <cublasLt.h>

#include <limits>
#include <map>
#include <numeric>
#include <optional>

#include "camfgp/cuda/gpu.h"
#include "camfgp/cuda/shared_library.h"

namespace camfgp::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // recommended for Hopper; it holds split-K sums

struct CublasApi {
  SharedLibrary library{"cuBLAS", CAMFGP_CUBLAS_FILE, CAMFGP_CUBLAS_DIRECTORY};
  decltype(&cublasLtCreate) create = CAMFGP_LOAD_SYMBOL(cublasLtCreate);
  decltype(&cublasLtGetStatusString) get_status_string = CAMFGP_LOAD_SYMBOL(cublasLtGetStatusString);
  decltype(&cublasLtMatmulDescCreate) create_operation = CAMFGP_LOAD_SYMBOL(cublasLtMatmulDescCreate);
  decltype(&cublasLtMatmulDescSetAttribute) set_operation_attribute =
      CAMFGP_LOAD_SYMBOL(cublasLtMatmulDescSetAttribute);
  decltype(&cublasLtMatrixLayoutCreate) create_layout = CAMFGP_LOAD_SYMBOL(cublasLtMatrixLayoutCreate);
  decltype(&cublasLtMatrixLayoutSetAttribute) set_layout_attribute =
      CAMFGP_LOAD_SYMBOL(cublasLtMatrixLayoutSetAttribute);
  decltype(&cublasLtMatmulPreferenceCreate) create_preference = CAMFGP_LOAD_SYMBOL(cublasLtMatmulPreferenceCreate);
  decltype(&cublasLtMatmulPreferenceSetAttribute) set_preference_attribute =
      CAMFGP_LOAD_SYMBOL(cublasLtMatmulPreferenceSetAttribute);
  decltype(&cublasLtMatmulAlgoGetHeuristic) get_heuristic = CAMFGP_LOAD_SYMBOL(cublasLtMatmulAlgoGetHeuristic);
  decltype(&cublasLtMatmul) launch_matmul = CAMFGP_LOAD_SYMBOL(cublasLtMatmul);

  void check_status(cublasStatus_t result) const {
    if (result != CUBLAS_STATUS_SUCCESS)
      throw_error(ErrorKind::device_failure, "cuBLASLt failed: {}", get_status_string(result));
  }

  /// Each attribute has one documented type, which `value` must have.
  template <class Setter, class Object, class Attribute, class Value>
  void set_attribute(Setter setter, Object object, Attribute attribute, Value value) const {
    check_status(setter(object, attribute, &value, sizeof value));
  }
};

/// Returns the largest power of two, up to 256, that divides the address and each of the `strides`, all in bytes.
std::uint32_t compute_alignment(const Tensor& tensor, std::initializer_list<Index> strides = {}) {
  Index alignment = std::gcd(Index{256}, static_cast<Index>(reinterpret_cast<std::uintptr_t>(tensor.data_ptr()) % 256));
  for (const Index stride : strides) alignment = std::gcd(alignment, stride * get_element_size(tensor.dtype()));
  return static_cast<std::uint32_t>(alignment);
}

/// The cuBLASLt layout of a [B, R, C] tensor. It is column-major, so a row-major matrix is described as its transpose.
struct MatrixLayout {
  cudaDataType_t type;
  Index row_count, column_count, leading_dimension, batch_stride;
  cublasOperation_t transpose_op;  // the op that yields the C x R transpose of the tensor
  std::uint32_t alignment;

  auto operator<=>(const MatrixLayout&) const = default;  // NOLINT(modernize-use-nullptr): the 0 of a comparison
};

std::optional<MatrixLayout> infer_matrix_layout(const Tensor& tensor) {
  const Index batch_stride = tensor.size(0) == 1 ? 0 : tensor.stride(0);
  for (const int inner_dim : {2, 1}) {
    // The stride of a dimension of size 1 is ignored.
    const Index row_count = tensor.size(inner_dim), column_count = tensor.size(3 - inner_dim);
    const Index leading_dimension = column_count == 1 ? row_count : tensor.stride(3 - inner_dim);
    if ((row_count != 1 && tensor.stride(inner_dim) != 1) || leading_dimension < row_count) continue;
    if (std::max(leading_dimension, column_count) > std::numeric_limits<std::int32_t>::max()) continue;
    return MatrixLayout{.type = tensor.dtype() == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F,
                        .row_count = row_count,
                        .column_count = column_count,
                        .leading_dimension = leading_dimension,
                        .batch_stride = batch_stride,
                        .transpose_op = inner_dim == 2 ? CUBLAS_OP_N : CUBLAS_OP_T,
                        .alignment = compute_alignment(tensor, {leading_dimension, batch_stride})};
  }
  return std::nullopt;
}

/// Selects only epilogues that cuBLASLt documents for these dtypes.
std::optional<cublasLtEpilogue_t> select_epilogue(const kernel::Matmul& matmul) {
  const bool has_bias = static_cast<bool>(matmul.bias);
  if (matmul.activation == Function::identity && !matmul.pre_activation) {
    return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }
  // cuBLASLt's GELU is the tanh approximation with unspecified accuracy, so f32 uses the elementwise kernel.
  const Tensor& y = matmul.y;
  if (matmul.activation != Function::gelu || y.dtype() != DType::bf16 || y.size(0) != 1) return {};
  if (!matmul.pre_activation) return has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  if (y.size(2) % 8 != 0 || compute_alignment(matmul.pre_activation) < 16) return {};
  return has_bias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX;
}

/// The plan cache key: everything that algorithm selection may depend on. cuBLASLt computes d = a b + c, which for
/// row-major tensors is y^T = b^T a^T + addend^T.
struct GemmProblem {
  MatrixLayout a, b, c, d;
  Index batch_count;
  cublasLtEpilogue_t epilogue;
  std::uint32_t bias_alignment, pre_activation_alignment;

  auto operator<=>(const GemmProblem&) const = default;  // NOLINT(modernize-use-nullptr): the 0 of a comparison
};

/// Cached for the lifetime of the GPU, which is that of the process.
struct Plan {
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t a = nullptr, b = nullptr, c = nullptr, d = nullptr;
  std::optional<cublasLtMatmulAlgo_t> algorithm;
  std::size_t workspace_bytes = 0;
};

}  // namespace

struct Cublas::State : CublasApi {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  std::map<GemmProblem, Plan> plans;

  cublasLtMatrixLayout_t create_matrix_layout(const MatrixLayout& matrix, Index batch_count) const {
    cublasLtMatrixLayout_t layout = nullptr;
    check_status(create_layout(&layout, matrix.type, matrix.row_count, matrix.column_count, matrix.leading_dimension));
    if (batch_count == 1) return layout;
    set_attribute(set_layout_attribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                  static_cast<std::int32_t>(batch_count));
    set_attribute(set_layout_attribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                  std::int64_t{matrix.batch_stride});
    return layout;
  }

  void set_epilogue_pointers(const Plan& plan, const kernel::Matmul& matmul) const {
    if (matmul.bias)
      set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, matmul.bias.data_ptr());
    if (!matmul.pre_activation) return;
    set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER,
                  matmul.pre_activation.data_ptr());
    set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD,
                  std::int64_t{matmul.pre_activation.size(2)});
  }

  /// Uses the heuristic's first result. Autotuning by timing would make the results nondeterministic.
  Plan make_plan(const GemmProblem& problem, const kernel::Matmul& matmul) const {
    Plan plan{.a = create_matrix_layout(problem.a, problem.batch_count),
              .b = create_matrix_layout(problem.b, problem.batch_count),
              .c = create_matrix_layout(problem.c, problem.batch_count),
              .d = create_matrix_layout(problem.d, problem.batch_count)};
    check_status(create_operation(&plan.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));  // disallows TF32
    set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_TRANSA, problem.a.transpose_op);
    set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_TRANSB, problem.b.transpose_op);
    set_attribute(set_operation_attribute, plan.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    set_epilogue_pointers(plan, matmul);  // the heuristic reads their alignment
    set_attribute(set_preference_attribute, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                  problem.a.alignment);
    set_attribute(set_preference_attribute, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                  problem.b.alignment);
    set_attribute(set_preference_attribute, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                  problem.c.alignment);
    set_attribute(set_preference_attribute, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                  problem.d.alignment);
    // Weight gradients need split-K, with partial sums in f32. cuBLASLt's split is suspect where the inner dimension is
    // not a multiple of 64, so such a product is not split.
    const bool allows_split = matmul.a.size(2) % 64 == 0;
    set_attribute(
        set_preference_attribute, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        std::uint32_t{allows_split ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE});

    cublasLtMatmulHeuristicResult_t heuristic_result{};
    int algorithm_count = 0;
    const cublasStatus_t result = get_heuristic(handle, plan.operation, plan.a, plan.b, plan.c, plan.d, preference, 1,
                                                &heuristic_result, &algorithm_count);
    // If cuBLASLt rejects an epilogue for any reason, the caller can run the GEMM without it.
    const bool has_epilogue = problem.epilogue != CUBLASLT_EPILOGUE_DEFAULT;
    if (result == CUBLAS_STATUS_NOT_SUPPORTED || (has_epilogue && result == CUBLAS_STATUS_INVALID_VALUE)) return plan;
    check_status(result);
    if (algorithm_count > 0 && heuristic_result.state == CUBLAS_STATUS_SUCCESS) plan.algorithm = heuristic_result.algo;
    plan.workspace_bytes = heuristic_result.workspaceSize;
    return plan;
  }
};

Cublas::Cublas() : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.check_status(state.create(&state.handle));
  state.check_status(state.create_preference(&state.preference));
  state.set_attribute(state.set_preference_attribute, state.preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                      std::uint64_t{kWorkspaceBytes});
}

Cublas::~Cublas() = default;

bool Cublas::try_launch(const kernel::Matmul& matmul, cudaStream_t stream) {
  const Tensor& addend = matmul.addend ? matmul.addend : matmul.y;
  const auto a = infer_matrix_layout(matmul.b), b = infer_matrix_layout(matmul.a), c = infer_matrix_layout(addend),
             d = infer_matrix_layout(matmul.y);
  const auto epilogue = select_epilogue(matmul);
  if (!a || !b || !c || !d || !epilogue || matmul.a.size(2) == 0) return false;
  if (c->transpose_op != CUBLAS_OP_N || d->transpose_op != CUBLAS_OP_N) return false;

  State& state = *state_;
  const GemmProblem problem{*a,
                            *b,
                            *c,
                            *d,
                            matmul.y.size(0),
                            *epilogue,
                            compute_alignment(matmul.bias),
                            compute_alignment(matmul.pre_activation)};
  if (!state.plans.contains(problem)) state.plans.emplace(problem, state.make_plan(problem, matmul));
  Plan& plan = state.plans.at(problem);
  if (!plan.algorithm) return false;

  state.set_epilogue_pointers(plan, matmul);
  // Each GEMM has a separate workspace, because the GEMMs of a graph can run concurrently.
  const auto workspace = plan.workspace_bytes > 0 ? matmul.y.device().allocate(plan.workspace_bytes) : nullptr;
  const auto alpha = static_cast<float>(matmul.scale);
  const float beta = matmul.addend ? static_cast<float>(matmul.addend_scale) : 0;
  const cublasStatus_t result =
      state.launch_matmul(state.handle, plan.operation, &alpha, matmul.b.data_ptr(), plan.a, matmul.a.data_ptr(),
                          plan.b, &beta, addend.data_ptr(), plan.c, matmul.y.data_ptr(), plan.d, &*plan.algorithm,
                          workspace.get(), plan.workspace_bytes, stream);
  // The heuristic does not receive every argument, so the call may still reject the algorithm that it returned.
  if (result == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  state.check_status(result);
  return true;
}

}  // namespace camfgp::cuda
