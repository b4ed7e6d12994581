// Fuzzes the reader of COLMAP's model. An input is the file of cameras, a '|', and the file of
// images. Those are binary if it ends with a zero byte.

#include "entry.h"
#include "poses.h"
#include "scratch.h"

void tiepoint::Feed(std::string_view bytes) {
  const bool is_binary = bytes.ends_with('\0');
  WriteScratch(is_binary ? "cameras.bin" : "cameras.txt", TakeUntil(bytes, '|'));
  CheckFuzzedPoses(ReadPoseFile(WriteScratch(is_binary ? "images.bin" : "images.txt", bytes)));
}
