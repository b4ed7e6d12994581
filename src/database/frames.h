#pragma once

// Rigs and frames, which COLMAP has from 3.12 on. These functions do nothing in an older layout.

#include "database/images.h"

namespace tiepoint {

// Gives the camera a rig of its own, unless it is already part of a rig.
void AddRig(Connection& db, CameraId camera);

// Takes the camera, which has no images, out of any rig. A rig's other cameras get one each.
void DeleteRig(Connection& db, CameraId camera);

// Gives each camera of the rig a rig of its own, and each of their images a frame of its own.
void DissolveRig(Connection& db, std::int64_t rig);

bool HasRigFrameTables(const Connection& db);

// Returns the id of the camera's rig, if it is in one. The database must have the tables.
std::optional<std::int64_t> RigOf(Connection& db, CameraId camera);

// Removes the rig with its frames, which leaves their images with none. The database must have the
// tables.
void DeleteRigAndFrames(Connection& db, std::int64_t rig);

// Takes the image out of any frame, and gives it a frame of its own.
void WriteFrame(Connection& db, ImageId image, CameraId camera);
void DeleteFrame(Connection& db, ImageId image);

// Gives each image a frame with its camera, without which a mapper stops. COLMAP 3.8 adds no
// frames, and a person who changes an image's camera leaves the old frame and its rig.
void AddMissingRigFrames(Connection& db);

}  // namespace tiepoint
