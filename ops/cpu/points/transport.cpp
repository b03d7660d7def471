#include "camfgp/tensor/kernels/points/transport.h"
#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {
namespace {

using Eigen::ArrayXd, Eigen::ArrayXXd;

/// Eigen's exp never returns 0, but a weight of zero must carry exactly no mass.
ArrayXd exp_or_zero(const ArrayXd& x) { return (x < -700).select(0, x.exp()); }

/// For each column of scores: log(weight) - logsumexp(that column + the other potential).
ArrayXd fit_potential(const ArrayXXd& scores, const ArrayXd& other_potential, const ArrayXd& weights) {
  ArrayXd potential(scores.cols());
  parallel_for_blocks(scores.cols(), compute_rows_per_task(scores.rows()), [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      const double max_score = (scores.col(j) + other_potential).maxCoeff();
      potential[j] =
          std::log(weights[j]) - max_score - std::log((scores.col(j) + other_potential - max_score).exp().sum());
    }
  });
  return potential;
}

}  // namespace

void Sinkhorn::on_cpu() const {
  const Index row_count = costs.size(1), column_count = costs.size(2);
  simd::dispatch_cpu_dtype(costs, [&]<class T>(T) {
    parallel_for(costs.size(0), [&](Index batch_index) {
      // Eigen is column-major, so each tensor row is an Eigen column.
      const auto map_matrix = [batch_index](const Tensor& x, Index height, Index width) {
        return Eigen::Map<Eigen::Array<T, -1, -1>>(x.data<T>() + batch_index * height * width, height, width);
      };
      const ArrayXXd row_scores =
          map_matrix(costs, column_count, row_count).template cast<double>() / -double{epsilon.data<T>()[batch_index]};
      const ArrayXXd column_scores = row_scores.transpose();
      const ArrayXd row_mass = map_matrix(row_weights, row_count, 1).template cast<double>();
      const ArrayXd column_mass = map_matrix(column_weights, column_count, 1).template cast<double>();
      ArrayXd u, v = ArrayXd::Zero(column_count);
      for (int iteration = 0; iteration < iteration_count; ++iteration) {
        u = fit_potential(row_scores, v, row_mass);
        v = fit_potential(column_scores, u, column_mass);
      }
      for (Index i = 0; i < row_count; ++i)
        map_matrix(plan, column_count, row_count).col(i) = exp_or_zero(row_scores.col(i) + v + u[i]).cast<T>();
    });
  });
}

}  // namespace camfgp::kernel
