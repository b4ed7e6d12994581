#pragma once

// Rigs and frames, which COLMAP has from 3.12 on. These functions do nothing in an older layout.

#include "database/images.h"

namespace tiepoint {

// Gives the camera a rig of its own, unless it is already part of a rig.
void AddRig(Connection& db, CameraId camera);
void DeleteRig(Connection& db, CameraId camera);

// Tells whether another program has put the camera in a rig with other sensors.
bool SharesRigWithOtherSensors(Connection& db, CameraId camera);

// Takes the image out of any frame, and gives it a frame of its own.
void WriteFrame(Connection& db, ImageId image, CameraId camera);
void DeleteFrame(Connection& db, ImageId image);

// The ids of a frame that holds one image, and of its rig, which has only that image's camera.
struct SingleImageFrame {
  std::int64_t frame;
  std::int64_t rig;
};

// Returns the frame of each image whose camera is alone in its rig.
std::map<ImageId, SingleImageFrame> ReadSingleImageFrames(Connection& db);

// Gives each image a frame with its camera, without which a mapper stops. COLMAP 3.8 adds no
// frames, and a person who changes an image's camera leaves the old frame and its rig.
void AddMissingRigFrames(Connection& db);

}  // namespace tiepoint
