// The families of generated shapes. Widths, depths and lengths are measured from the center, mostly in meters.
#pragma once

#include "camfgp/data/synthetic/solid_builder.h"

namespace camfgp::shapes {

/// Never sample twice among the arguments of a call or the operands of an operator: C++ leaves their evaluation order
/// unspecified, so the shape would depend on the compiler. A braced list or consecutive declarations are safe.
class ParameterSampler {
 public:
  explicit ParameterSampler(Random random) : random_(random) {}

  double operator()(double low, double high) { return random_.sample_uniform(low, high); }
  bool sample_bernoulli(double probability) { return random_.sample_uniform() < probability; }
  /// Both bounds are inclusive.
  int sample_int(int min_value, int max_value) {
    return min_value + static_cast<int>(random_.sample_int(max_value - min_value + 1));
  }
  template <typename Option>
  Option sample_choice(std::initializer_list<Option> options) {
    return options.begin()[random_.sample_int(std::ssize(options))];
  }

 private:
  Random random_;
};

using ShapeGenerator = void (*)(const SolidBuilder& solids, ParameterSampler& sampler);

void add_aircraft(const SolidBuilder& solids, ParameterSampler& sampler);
void add_boat(const SolidBuilder& solids, ParameterSampler& sampler);
void add_car(const SolidBuilder& solids, ParameterSampler& sampler);
void add_cycle(const SolidBuilder& solids, ParameterSampler& sampler);

void add_bed(const SolidBuilder& solids, ParameterSampler& sampler);
void add_cabinet(const SolidBuilder& solids, ParameterSampler& sampler);
void add_chair(const SolidBuilder& solids, ParameterSampler& sampler);
void add_sofa(const SolidBuilder& solids, ParameterSampler& sampler);
void add_table(const SolidBuilder& solids, ParameterSampler& sampler);

void add_container(const SolidBuilder& solids, ParameterSampler& sampler);
void add_figure(const SolidBuilder& solids, ParameterSampler& sampler);
void add_lamp(const SolidBuilder& solids, ParameterSampler& sampler);
void add_part(const SolidBuilder& solids, ParameterSampler& sampler);

}  // namespace camfgp::shapes
