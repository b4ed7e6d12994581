#pragma once

// A mapper reads the database directly, so what is out of date must not stay where it looks.

#include "pipeline/job/job.h"

namespace tiepoint {

// Withholds the pairs of the images that are left out, and takes them from the job's scene.
void SetAsideLeftOutImages(Job& job);

// Withholds the pairs whose geometry is out of date, and releases those that are current again.
// The scene then shows what a mapper gets, so no matching or verification may follow.
void WithholdOutdatedPairs(Job& job);

}  // namespace tiepoint
