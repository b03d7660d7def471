#include "camfgp/tensor/kernels/points/spanning_tree.h"

#include "camfgp/ops/cpu/element_function.h"

namespace camfgp::kernel {

void SpanningTreeParents::on_cpu() const { run_element_function(*this, points); }

}  // namespace camfgp::kernel
