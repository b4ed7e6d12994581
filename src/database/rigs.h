#pragma once

// Rigs of several cameras. A rig is Tiepoint's own if it was made from a rig file and no other
// program has changed it since. Every other rig of several sensors is foreign.

#include <set>
#include <span>
#include <string>

#include "base/rigs.h"
#include "database/images.h"

namespace tiepoint {

// Returns the rigs whose reference sensor is a camera, and their frames. Other sensors are left
// out, and so is an image that has moved to another camera since its frame was written.
RigsAndFrames ReadRigsAndFrames(Connection& db);

std::set<CameraId> ReadCamerasOfForeignRigs(Connection& db);

// Makes these the database's own rigs, and changes no row that is right already. None of their
// cameras may be in a foreign rig. An image of theirs that is in none of the frames gets its own.
void WriteOwnRigs(Connection& db, std::span<const ConfiguredRig> rigs);

// Puts the images into one frame of the rig, and takes them out of their earlier frames.
void WriteFrameOfImages(Connection& db, const RigFrame& frame);

// These two keep the copy of the rig file, which is empty if there is none.
std::string ReadRigFileCopy(Connection& db);
void WriteRigFileCopy(Connection& db, const std::string& json);

}  // namespace tiepoint
