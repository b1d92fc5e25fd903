// Matrix products, with cuBLASLt. Its matrices are column-major, so it is asked for Y^T = B^T A^T.

#include <algorithm>
#include <numeric>

#include "cuda/plan.h"

namespace tenon::cuda {
namespace {

using driver::ProductProblem;
using Layout = Descriptor<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// What NVIDIA recommends for Hopper. Few algorithms take any.
constexpr std::uint64_t kMostScratch = std::uint64_t{32} << 20;

cudaDataType data_type(ElementType type) { return type == ElementType::kFloat16 ? CUDA_R_16F : CUDA_R_32F; }

cublasLtEpilogue_t epilogue_of(const ProductProblem& problem) {
  if (problem.activation == driver::Function::Kind::kGeluTanh)
    return problem.has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  return problem.has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

class ProductPlan final : public Plan {
 public:
  explicit ProductPlan(const ProductProblem& p) {
    const bool may_round = p.operand_type == ElementType::kFloat32 && p.precision != Precision::kFloat32;
    check(cublasLtMatmulDescCreate(operation_.place(),
                                   may_round ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
          "cublasLtMatmulDescCreate");
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, p.transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(p));
    // The heuristic looks at the bias's alignment, and is given its real address at each launch.
    if (p.has_bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<void*>(kAlignment));

    check(cublasLtMatmulPreferenceCreate(preference_.place()), "cublasLtMatmulPreferenceCreate");
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostScratch);
    // The other schemes keep partial sums in the result's type.
    if (p.result_type != ElementType::kFloat32)
      prefer<std::uint32_t>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                            CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    const int64_t b_rows = p.transposes_b ? p.depth : p.columns;
    const int64_t b_columns = p.transposes_b ? p.columns : p.depth;
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
           describe(b_, p.operand_type, b_rows, b_columns, p.batch, p.shares_b));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
           describe(a_, p.operand_type, p.depth, p.rows, p.batch, p.shares_a));
    const std::uint32_t y_alignment = describe(y_, p.result_type, p.columns, p.rows, p.batch, false);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, y_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, y_alignment);
  }

  bool choose(cublasLtHandle_t handle) {
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation_, b_, a_, y_, y_, preference_, 1, &best, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    algorithm_ = best.algo;
    scratch_bytes = best.workspaceSize;
    return found > 0;
  }

  void launch(const driver::Stream& stream, const driver::Solve& solve) const override {
    const float alpha = 1;
    const float beta = solve.addend != nullptr ? 1 : 0;
    if (solve.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, solve.bias);
    check(
        cublasLtMatmul(static_cast<cublasLtHandle_t>(stream.products), operation_, &alpha, solve.weights, b_,
                       solve.x, a_, &beta, solve.addend != nullptr ? solve.addend : solve.y, y_, solve.y, y_,
                       &algorithm_, solve.scratch, scratch_bytes, static_cast<cudaStream_t>(stream.queue)),
        "cublasLtMatmul");
  }

 private:
  /// Of every tensor's first byte.
  static constexpr int64_t kAlignment = 64;

  template <typename T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    check(cublasLtMatmulDescSetAttribute(operation_, attribute, &value, sizeof(T)),
          "cublasLtMatmulDescSetAttribute");
  }

  template <typename T>
  void prefer(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    check(cublasLtMatmulPreferenceSetAttribute(preference_, attribute, &value, sizeof(T)),
          "cublasLtMatmulPreferenceSetAttribute");
  }

  /// Returns the alignment that every column has.
  static std::uint32_t describe(Layout& layout, ElementType type, int64_t rows, int64_t columns,
                                int64_t batch, bool is_shared) {
    check(cublasLtMatrixLayoutCreate(layout.place(), data_type(type), rows, columns, rows),
          "cublasLtMatrixLayoutCreate");
    const auto set_layout = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      check(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof(value)),
            "cublasLtMatrixLayoutSetAttribute");
    };
    if (batch > 1) {
      set_layout(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
      set_layout(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, is_shared ? 0 : rows * columns);
    }
    return std::gcd(kAlignment, rows * (type == ElementType::kFloat16 ? 2 : 4));
  }

  Descriptor<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  Descriptor<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference_;
  Layout a_, b_, y_;
  cublasLtMatmulAlgo_t algorithm_{};
};

}  // namespace

std::unique_ptr<Plan> make_plan(const driver::Stream& stream, const ProductProblem& problem) {
  if (problem.depth == 0 ||
      std::max({problem.batch, problem.rows, problem.columns, problem.depth}) > INT32_MAX)
    return nullptr;
  auto plan = std::make_unique<ProductPlan>(problem);
  return plan->choose(static_cast<cublasLtHandle_t>(stream.products)) ? std::move(plan) : nullptr;
}

}  // namespace tenon::cuda
