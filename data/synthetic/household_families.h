// The families of household shapes. A shape stands along y, and a flat one is thin along z.
#pragma once

#include "camfgp/data/geometry/random_sampler.h"
#include "camfgp/data/synthetic/primitives.h"

namespace camfgp::shapes {

/// Returns a wave profile with a random phase and an amplitude of at most `max_amplitude`.
inline Profile sample_profile(RandomSampler& sampler, double max_amplitude) {
  const double amplitude = sampler.sample_uniform(0, max_amplitude), phase = sampler.sample_uniform(0, 2 * kPi);
  return make_wave_profile(amplitude, phase, sampler.sample_uniform(1, 8));
}

// containers.cpp
void add_carton(const SolidBuilder& solids, RandomSampler& sampler);
void add_tin(const SolidBuilder& solids, RandomSampler& sampler);
void add_closed_bottle(const SolidBuilder& solids, RandomSampler& sampler);
void add_cup(const SolidBuilder& solids, RandomSampler& sampler);
void add_dish(const SolidBuilder& solids, RandomSampler& sampler);
void add_pitcher(const SolidBuilder& solids, RandomSampler& sampler);

// tools.cpp
void add_hammer(const SolidBuilder& solids, RandomSampler& sampler);
void add_straight_tool(const SolidBuilder& solids, RandomSampler& sampler);
void add_utensil(const SolidBuilder& solids, RandomSampler& sampler);
void add_hinged_tool(const SolidBuilder& solids, RandomSampler& sampler);
void add_power_tool(const SolidBuilder& solids, RandomSampler& sampler);

// freeform.cpp
void add_fruit(const SolidBuilder& solids, RandomSampler& sampler);
void add_long_fruit(const SolidBuilder& solids, RandomSampler& sampler);
void add_lump(const SolidBuilder& solids, RandomSampler& sampler);
void add_bent_part(const SolidBuilder& solids, RandomSampler& sampler);
void add_block(const SolidBuilder& solids, RandomSampler& sampler);
void add_toy_animal(const SolidBuilder& solids, RandomSampler& sampler);
void add_assembly(const SolidBuilder& solids, RandomSampler& sampler);

}  // namespace camfgp::shapes
