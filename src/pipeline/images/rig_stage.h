#pragma once

// The rig stage: a rig file and the images with their cameras in, rigs and frames out.

#include "pipeline/options/rig_file.h"
#include "store/store.h"
#include "tiepoint/progress.h"

namespace tiepoint {

class ReadModel;

// Throws unless the file fits the photos: some prefix must have a photo, the photos of each must
// have one size, and any intrinsics must be possible for that size.
void RequireRigFileFitsPhotos(const RigFile& file, const Store& store, Progress& progress);

// Dissolves the foreign rigs that have an image with one of the file's prefixes.
void DissolveForeignRigsOfPrefixes(const RigFile& file, Store& store);

// Makes the file's rigs the database's own, with a frame for each name that remains after a prefix.
// A camera without photos is left out, and so is a rig that would take a camera from a foreign one.
// Throws if another program's cameras do not follow the prefixes.
void AssignRigs(const RigFile& file, Store& store, Progress& progress);

// Returns a sentence if the database's rigs or their intrinsics lag behind its rig file.
std::vector<std::string> DescribeUnappliedRigFile(const ReadModel& database);

}  // namespace tiepoint
