#pragma once

// Rigs and frames, which COLMAP has from 3.12 on. These do nothing in an older layout.

#include "database/images.h"

namespace tiepoint {

// Unless it is part of one.
void AddRig(Connection& db, CameraId camera);
void DeleteRig(Connection& db, CameraId camera);

// Whether another program has put it in a rig with other sensors.
bool SharesRig(Connection& db, CameraId camera);

// Replaces the image's place in a frame with a frame of its own.
void WriteFrame(Connection& db, ImageId image, CameraId camera);
void DeleteFrame(Connection& db, ImageId image);

// A mapper stops unless each image has a frame with its camera. COLMAP 3.8 adds none, and a person
// who changes an image's camera leaves the old one, and its rig.
void CompleteFrames(Connection& db);

}  // namespace tiepoint
