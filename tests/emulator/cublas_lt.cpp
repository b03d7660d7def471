// cuBLASLt as documented: D = epilogue(alpha op(A) op(B) + beta C), with column-major matrices.
// Where the real library's support is unspecified, this one reports no algorithm, so that the fallbacks are tested too.
#include <cublasLt.h>

#include <deque>
#include <vector>

#include "camfgp/tensor/dtype.h"
#include "camfgp/tensor/math.h"
#include "emulator.h"

namespace {

using camfgp::BFloat16, camfgp::Index;

bool is_aligned(const void* pointer, std::uint64_t alignment) {
  return reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
}

struct Layout {
  cudaDataType type;
  Index row_count, column_count, leading_dimension;
  std::int32_t batch_count = 1;
  std::int64_t batch_stride = 0;

  Index get_offset(Index batch_index, Index row, Index column) const {
    return batch_index * batch_stride + column * leading_dimension + row;
  }

  float read_element(const void* data, Index offset) const {
    return type == CUDA_R_32F ? static_cast<const float*>(data)[offset]
                              : float(static_cast<const BFloat16*>(data)[offset]);
  }

  void write_element(void* data, Index offset, float value) const {
    if (type == CUDA_R_32F) static_cast<float*>(data)[offset] = value;
    if (type == CUDA_R_16BF) static_cast<BFloat16*>(data)[offset] = BFloat16(value);
  }

  /// Returns op(matrix), column-major and contiguous.
  std::vector<float> apply_op(const void* data, Index batch_index, bool is_transposed) const {
    std::vector<float> result(row_count * column_count);
    for (Index column = 0; column < column_count; ++column) {
      for (Index row = 0; row < row_count; ++row) {
        result[is_transposed ? row * column_count + column : column * row_count + row] =
            read_element(data, get_offset(batch_index, row, column));
      }
    }
    return result;
  }

  bool has_alignment(const void* data, std::uint32_t alignment) const {
    const Index element_size = type == CUDA_R_32F ? 4 : 2;
    return is_aligned(data, alignment) && leading_dimension * element_size % alignment == 0 &&
           batch_stride * element_size % alignment == 0;
  }
};

struct Operation {
  std::int32_t transpose_a = CUBLAS_OP_N, transpose_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  void* aux = nullptr;
  std::int64_t aux_leading_dimension = 0;

  bool has_epilogue(cublasLtEpilogue_t flags) const { return (epilogue & flags) == flags; }
};

/// The heuristic returns it as the algorithm, so that each call can be checked against the declared preference.
struct Preference {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};
};
static_assert(sizeof(Preference) <= sizeof(cublasLtMatmulAlgo_t));

struct Gemm {
  Operation operation;
  Layout a, b, c, d;

  Index get_depth() const { return operation.transpose_a == CUBLAS_OP_N ? a.column_count : a.row_count; }

  bool is_valid() const {
    const auto has_shape = [this](const Layout& x, std::int32_t transpose, Index row_count, Index column_count) {
      if (transpose == CUBLAS_OP_T) std::swap(row_count, column_count);
      return x.row_count == row_count && x.column_count == column_count && x.leading_dimension >= row_count &&
             x.batch_count == d.batch_count;
    };
    const bool is_aux_valid = operation.aux != nullptr && operation.aux_leading_dimension % 8 == 0 &&
                              operation.aux_leading_dimension >= d.row_count;
    return has_shape(a, operation.transpose_a, d.row_count, get_depth()) &&
           has_shape(b, operation.transpose_b, get_depth(), d.column_count) &&
           has_shape(c, CUBLAS_OP_N, d.row_count, d.column_count) && d.leading_dimension >= d.row_count &&
           a.type == b.type && c.type == d.type && (a.type == CUDA_R_16BF || d.type == CUDA_R_32F) &&
           (is_aux_valid || !operation.has_epilogue(CUBLASLT_EPILOGUE_GELU_AUX)) &&
           (operation.bias != nullptr || !operation.has_epilogue(CUBLASLT_EPILOGUE_BIAS));
  }

  bool is_supported() const {
    return operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
           (d.row_count % 4 == 0 && a.type == d.type && is_aligned(operation.bias, 8) && is_aligned(operation.aux, 16));
  }

  void run_gemm(float alpha, const void* a_data, const void* b_data, float beta, const void* c_data,
                void* d_data) const {
    for (Index batch_index = 0; batch_index < d.batch_count; ++batch_index) {
      const std::vector<float> left = a.apply_op(a_data, batch_index, operation.transpose_a == CUBLAS_OP_T);
      const std::vector<float> right = b.apply_op(b_data, batch_index, operation.transpose_b == CUBLAS_OP_T);
      for (Index column = 0; column < d.column_count; ++column) {
        std::vector<float> sums(d.row_count);
        for (Index k = 0; k < get_depth(); ++k) {
          const float factor = right[column * get_depth() + k];
          for (Index row = 0; row < d.row_count; ++row) sums[row] += left[k * d.row_count + row] * factor;
        }
        for (Index row = 0; row < d.row_count; ++row) {
          float value = alpha * sums[row] +
                        (beta == 0 ? 0 : beta * c.read_element(c_data, c.get_offset(batch_index, row, column)));
          if (operation.has_epilogue(CUBLASLT_EPILOGUE_BIAS)) value += d.read_element(operation.bias, row);
          if (operation.has_epilogue(CUBLASLT_EPILOGUE_GELU_AUX))
            d.write_element(operation.aux, column * operation.aux_leading_dimension + row, value);
          if (operation.has_epilogue(CUBLASLT_EPILOGUE_GELU))
            value = camfgp::math::apply_function<camfgp::Function::gelu>(value);
          d.write_element(d_data, d.get_offset(batch_index, row, column), value);
        }
      }
    }
  }
};

template <class T, class Handle>
cublasStatus_t create_handle(Handle* handle, const T& value) {
  static std::deque<T> objects;
  *handle = reinterpret_cast<Handle>(&objects.emplace_back(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <class T, class Handle>
T& dereference_handle(Handle handle) {
  return *reinterpret_cast<T*>(handle);
}

template <class T>
cublasStatus_t set_attribute(T& attribute, const void* value, std::size_t byte_count) {
  if (byte_count != sizeof attribute) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&attribute, value, byte_count);
  return CUBLAS_STATUS_SUCCESS;
}

Gemm make_gemm(cublasLtMatmulDesc_t operation, const std::array<cublasLtMatrixLayout_t, 4>& layouts) {
  return {dereference_handle<Operation>(operation), dereference_handle<Layout>(layouts[0]),
          dereference_handle<Layout>(layouts[1]), dereference_handle<Layout>(layouts[2]),
          dereference_handle<Layout>(layouts[3])};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "emulated error"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create_handle(handle, 0); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) {
  return create_handle(handle, Preference{});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F ? create_handle(handle, Operation{})
                                                              : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type, std::uint64_t row_count,
                                          std::uint64_t column_count, std::int64_t leading_dimension) {
  return create_handle(
      handle, Layout{type, static_cast<Index>(row_count), static_cast<Index>(column_count), leading_dimension});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                std::size_t byte_count) {
  auto& layout = dereference_handle<Layout>(handle);
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return set_attribute(layout.batch_count, value, byte_count);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return set_attribute(layout.batch_stride, value, byte_count);
    default: return CUBLAS_STATUS_INVALID_VALUE;
  }
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t byte_count) {
  auto& operation = dereference_handle<Operation>(handle);
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return set_attribute(operation.transpose_a, value, byte_count);
    case CUBLASLT_MATMUL_DESC_TRANSB: return set_attribute(operation.transpose_b, value, byte_count);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return set_attribute(operation.epilogue, value, byte_count);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return set_attribute(operation.bias, value, byte_count);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return set_attribute(operation.aux, value, byte_count);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return set_attribute(operation.aux_leading_dimension, value, byte_count);
    default: return CUBLAS_STATUS_INVALID_VALUE;
  }
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    std::size_t byte_count) {
  auto& preference = dereference_handle<Preference>(handle);
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return set_attribute(preference.workspace_bytes, value, byte_count);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return set_attribute(preference.reduction_schemes, value, byte_count);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return set_attribute(preference.alignments[0], value, byte_count);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return set_attribute(preference.alignments[1], value, byte_count);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return set_attribute(preference.alignments[2], value, byte_count);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return set_attribute(preference.alignments[3], value, byte_count);
    default: return CUBLAS_STATUS_INVALID_VALUE;
  }
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int /*requested_count*/,
                                              cublasLtMatmulHeuristicResult_t* results, int* result_count) {
  const Gemm gemm = make_gemm(operation, {a, b, c, d});
  if (!gemm.is_valid()) camfgp::emulator::abort_with_error("the cuBLASLt heuristic received an invalid GEMM");
  if (!gemm.is_supported()) return CUBLAS_STATUS_NOT_SUPPORTED;
  *results = {};
  dereference_handle<Preference>(&results->algo) = dereference_handle<Preference>(preference);
  results->workspaceSize = dereference_handle<Preference>(&results->algo).workspace_bytes =
      gemm.get_depth() > 1024 ? 4096 : 0;
  *result_count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a, const void* b_data,
                              cublasLtMatrixLayout_t b, const void* beta, const void* c_data, cublasLtMatrixLayout_t c,
                              void* d_data, cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algorithm,
                              void* workspace, std::size_t workspace_bytes, cudaStream_t stream) {
  const Gemm gemm = make_gemm(operation, {a, b, c, d});
  const auto& declared_preference = dereference_handle<const Preference>(algorithm);
  const bool matches_preference = gemm.a.has_alignment(a_data, declared_preference.alignments[0]) &&
                                  gemm.b.has_alignment(b_data, declared_preference.alignments[1]) &&
                                  gemm.c.has_alignment(c_data, declared_preference.alignments[2]) &&
                                  gemm.d.has_alignment(d_data, declared_preference.alignments[3]) &&
                                  is_aligned(workspace, 256) && workspace_bytes >= declared_preference.workspace_bytes;
  if (!gemm.is_valid() || !gemm.is_supported() || !matches_preference) return CUBLAS_STATUS_INVALID_VALUE;
  camfgp::emulator::enqueue(
      stream, [=, alpha = dereference_handle<const float>(alpha), beta = dereference_handle<const float>(beta)] {
        gemm.run_gemm(alpha, a_data, b_data, beta, c_data, d_data);
      });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
