#include "export/poses/pose_file.h"

#include <boost/algorithm/string/predicate.hpp>

#include "base/fail.h"
#include "export/colmap_model.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Where a folder has both, COLMAP too prefers the binary files.
fs::path FindPoseFileIn(const fs::path& folder) {
  for (const char* name : {"images.bin", "images.txt", "0/images.bin", "0/images.txt",
                           "sparse/0/images.bin", "sparse/0/images.txt", "transforms.json"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  Fail("{}: it holds no images.bin, images.txt or transforms.json", folder.string());
}

}  // namespace

fs::path FileOfPosesAt(const fs::path& path) {
  fs::path file = fs::is_directory(path) ? FindPoseFileIn(path) : path;
  if (file.extension() != ".json" && fs::exists(file) && IsFileOfColmapModel(file.filename()))
    file.replace_filename("images" + file.extension().string());
  return file;
}

std::vector<KnownPose> ReadPoseFile(const fs::path& path) {
  const fs::path file = FileOfPosesAt(path);
  const bool is_json = boost::iequals(file.extension().string(), ".json");
  std::vector<KnownPose> poses = is_json ? ReadTransformsJson(file) : ReadColmapPoses(file);
  if (poses.empty()) Fail("{}: it holds no pose", file.string());
  return poses;
}

}  // namespace tiepoint
