// Fuzzes the reader of transforms.json. An input is tried as the whole file, or else as more keys
// of a sound frame, which the fuzzer would take long to find by itself.

#include "entry.h"
#include "poses.h"
#include "scratch.h"

void tiepoint::Feed(std::string_view bytes) {
  std::string text(bytes);
  if (bytes.starts_with(',')) {
    text = R"({"fl_x": 500, "frames": [{"file_path": "a",
        "transform_matrix": [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3]])" +
           text + "}]}";
  }
  CheckFuzzedPoses(ReadPoseFile(WriteScratch("transforms.json", text)));
}
