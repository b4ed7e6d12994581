#pragma once

#include <string>
#include <string_view>

#include "base/cpu.h"
#include "video/video_frame.h"

namespace tiepoint {

// Every frame carries this JPEG comment, which tells it from a user's photo of the same name.
inline constexpr std::string_view kJpegCommentMarkingFrames = "Tiepoint video frame";
// A frame's file starts with this many bytes of JFIF header and comment.
inline constexpr std::size_t kFrameHeaderBytes = 24 + kJpegCommentMarkingFrames.size();

// Returns the frame as a colour JPEG file with no tags. `instructions` change only the speed.
//
// A rerun recognises a stored frame by encoding it again and comparing the bytes. Any change to
// them would make users' frames look like those of another clip.
std::string EncodeFrame(const VideoFrame& frame,
                        InstructionSet instructions = BestInstructionSet());

}  // namespace tiepoint
