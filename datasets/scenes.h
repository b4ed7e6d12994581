#pragma once

#include "datasets/renderer.h"

namespace tiepoint::datasets {

// Returns a closed hall, 16 by 16 by 7 units, with three blocks on its floor. Halls of different
// seeds share no texture.
World Hall(std::uint32_t seed);

// Returns flat, textured ground at z = 0, 200 units square.
World Field(std::uint32_t seed);

// Returns a closed corridor, 6 units wide, 4 high and 60 long, that runs along y from the origin.
World Corridor(std::uint32_t seed);

// Returns a closed hall, 64 units square, most of which one block fills. A circle of radius 30
// about the origin goes round that block.
World Ring(std::uint32_t seed);

// Returns the hall's three blocks on the field.
World BlocksOnField(std::uint32_t seed);

// Returns five equal houses, 8 units wide and 10 apart, whose fronts lie along the x axis from the
// origin and face -y. Only a wall that shows between them tells them apart, and a low
// garden wall before them if there is one.
World RowOfHouses(std::uint32_t seed, bool has_garden_wall);

// Returns a tower with four equal sides, 6 units wide, about the origin of a large hall.
World Tower(std::uint32_t seed);

// Returns two rooms, 8 units square, with their centres at y = 0 and x = 0 and 10. Their walls and
// furniture are equal, and their floors are not. A door in the middle of each one's -y wall opens
// on a corridor that is 4 units wide.
World TwoRooms(std::uint32_t seed);

// Returns the shots of a walk around the hall's blocks, `step_degrees` apart. The camera rises,
// falls and looks about as a person's would.
std::vector<Shot> WalkAround(const Camera& camera, int count, double step_degrees);

}  // namespace tiepoint::datasets
