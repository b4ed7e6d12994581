#pragma once

#include "datasets/renderer.h"

namespace tiepoint::datasets {

// A closed hall, 16 by 16 by 7 units, with blocks on its floor. Seeds share no texture.
World Hall(std::uint32_t seed);

// Flat ground at z = 0.
World Field(std::uint32_t seed);

// A walk around the hall's blocks, `step_degrees` apart, that rises, falls and looks about as a
// person does.
std::vector<Shot> WalkAround(const Camera& camera, int count, double step_degrees);

}  // namespace tiepoint::datasets
