// Of COLMAP's model, only the images' poses and their cameras are read. With rigs too, the file of
// images has each camera's pose in the world.

#include <algorithm>
#include <fstream>
#include <map>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "export/poses/pose_file.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxColmapModelFileBytes = 64 * kGibibyte;
// A line of keypoints takes about 50 bytes for each.
constexpr std::size_t kMaxColmapModelLineMebibytes = 64;
constexpr std::size_t kMaxBytesOfImageName = 4096;
constexpr std::size_t kWordsBeforeImageName = 9;
constexpr std::uint64_t kBytesOfKeypointRecord = 24;

// This is empty if the model has no file of cameras.
using CamerasOfColmapModel = std::map<std::uint32_t, Camera>;

void AddColmapPose(KnownPose known, std::uint32_t camera, const CamerasOfColmapModel& cameras,
                   std::vector<KnownPose>& poses) {
  if (poses.size() == kMaxKnownPoses) Fail("it is over the limit of {} poses", kMaxKnownPoses);
  if (!cameras.empty()) {
    if (!cameras.contains(camera)) Fail("camera {} is not in the file of cameras", camera);
    known.camera = cameras.at(camera);
  }
  NormalizeAndCheck(known);
  poses.push_back(std::move(known));
}

void AddColmapCamera(std::uint32_t id, const Camera& camera, CamerasOfColmapModel& cameras) {
  if (cameras.size() == kMaxKnownPoses) Fail("it is over the limit of {} cameras", kMaxKnownPoses);
  if (const std::string problem = WhyCameraIsInvalid(camera); !problem.empty())
    Fail("camera {} cannot be used: {}", id, problem);
  if (cameras.emplace(id, camera).first->second != camera) Fail("camera {} is there twice", id);
}

// Returns the line's first words, and none for a comment. The rest of a line of keypoints is not
// looked at.
std::vector<TextWord> FirstWordsOfModelLine(std::string_view line) {
  std::vector<TextWord> words = SplitWords(line.substr(0, 2 * kMaxBytesOfImageName), " \t");
  if (!words.empty() && words[0].with_quotes.starts_with('#')) words.clear();
  return words;
}

template <class Number>
Number NumberInModelLine(const TextWord& word) {
  const std::optional<Number> number = ParseNumber<Number>(word.text);
  if (!number) {
    Fail("\"{}\" is not a {}", word.text,
         std::is_integral_v<Number> ? "whole number" : "number with a decimal point, such as 0.5");
  }
  return *number;
}

CamerasOfColmapModel ReadTextCameras(const fs::path& file) {
  CamerasOfColmapModel cameras;
  ForEachLine(file, kGibibyte, [&](std::string_view line, std::size_t /*number*/) {
    const std::vector<TextWord> words = FirstWordsOfModelLine(line);
    if (words.empty()) return;
    if (words.size() < 5) Fail("expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS...");
    const auto model = std::ranges::find(CameraModels(), words[1].text, &CameraModelInfo::name);
    if (model == CameraModels().end()) Fail("the camera model {} is not supported", words[1].text);
    Camera camera{
        model->model, NumberInModelLine<int>(words[2]), NumberInModelLine<int>(words[3]), {}};
    for (const TextWord& word : std::span(words).subspan(4)) {
      if (word.with_quotes.starts_with('#')) break;
      camera.params.push_back(NumberInModelLine<double>(word));
    }
    AddColmapCamera(NumberInModelLine<std::uint32_t>(words[0]), camera, cameras);
  });
  return cameras;
}

// A line of keypoints follows each pose. People leave it out when it is empty, and so it is told by
// its content: triples of numbers, where a pose has nine numbers and a name.
bool IsLineOfKeypoints(std::span<const TextWord> words) {
  constexpr std::size_t kWordsToTell = 12;
  const std::span<const TextWord> start = words.first(std::min(words.size(), kWordsToTell));
  const auto is_number = [](const TextWord& word) {
    return ParseNumber<double>(word.text).has_value();
  };
  return start.size() % 3 == 0 && std::ranges::all_of(start, is_number);
}

std::vector<KnownPose> ReadTextPoses(const fs::path& file, const CamerasOfColmapModel& cameras) {
  std::vector<KnownPose> poses;
  bool follows_pose = false;
  const auto read_line = [&](std::string_view line, std::size_t /*number*/) {
    const std::vector<TextWord> words = FirstWordsOfModelLine(line);
    if (words.empty()) return;
    if (std::exchange(follows_pose, false) && IsLineOfKeypoints(words)) return;
    if (words.size() <= kWordsBeforeImageName)
      Fail("expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, with blanks between them");
    const TextWord& name = words[kWordsBeforeImageName];
    KnownPose known{words.size() == kWordsBeforeImageName + 1
                        ? std::string(name.text)
                        : std::string(name.with_quotes.begin(), words.back().with_quotes.end()),
                    {}};
    NumberInModelLine<std::uint32_t>(words[0]);
    std::size_t next = 1;
    for (double& value : known.pose.rotation) value = NumberInModelLine<double>(words[next++]);
    for (double& value : known.pose.translation) value = NumberInModelLine<double>(words[next++]);
    AddColmapPose(std::move(known), NumberInModelLine<std::uint32_t>(words[next]), cameras, poses);
    follows_pose = true;
  };
  ForEachLine(file, kMaxColmapModelFileBytes, read_line, kMaxColmapModelLineMebibytes);
  return poses;
}

// Reads the little-endian values of a binary file in order. Its errors do not name the file.
class BinaryModelFile {
 public:
  explicit BinaryModelFile(const fs::path& file)
      : bytes_left_(InputFile(file, kMaxColmapModelFileBytes).size()),
        stream_(file, std::ios::binary) {}

  template <class Value>
  Value Read() {
    Value value{};
    Take(1, sizeof value);
    if (!stream_.read(reinterpret_cast<char*>(&value), sizeof value)) Fail("it cannot be read");
    return value;
  }

  std::string ReadName() {
    std::string name;
    while (const char letter = Read<char>()) {
      if (name.size() == kMaxBytesOfImageName) FailAsNoModel();
      name += letter;
    }
    return name;
  }

  void Skip(std::uint64_t count, std::uint64_t bytes_each) {
    Take(count, bytes_each);
    stream_.seekg(static_cast<std::streamoff>(count * bytes_each), std::ios::cur);
  }

  void RequireEnd() const {
    if (bytes_left_ > 0) FailAsNoModel();
  }

 private:
  [[noreturn]] static void FailAsNoModel() { Fail("it is cut off, or no part of a COLMAP model"); }

  void Take(std::uint64_t count, std::uint64_t bytes_each) {
    if (count > bytes_left_ / bytes_each) FailAsNoModel();
    bytes_left_ -= count * bytes_each;
  }

  std::uint64_t bytes_left_;
  std::ifstream stream_;
};

CamerasOfColmapModel ReadBinaryCameras(const fs::path& path) {
  return WithErrorSubject(path.string(), [&] {
    BinaryModelFile file(path);
    CamerasOfColmapModel cameras;
    for (auto left = file.Read<std::uint64_t>(); left > 0; --left) {
      const auto id = file.Read<std::uint32_t>();
      const auto model = file.Read<std::uint32_t>();
      if (model >= CameraModels().size()) Fail("the camera model {} is not supported", model);
      const auto read_side = [&] {
        return static_cast<int>(std::min<std::uint64_t>(file.Read<std::uint64_t>(), INT32_MAX));
      };
      Camera camera{CameraModels()[model].model, read_side(), read_side(),
                    std::vector<double>(CameraModels()[model].ParameterCount())};
      for (double& value : camera.params) value = file.Read<double>();
      AddColmapCamera(id, camera, cameras);
    }
    file.RequireEnd();
    return cameras;
  });
}

std::vector<KnownPose> ReadBinaryPoses(const fs::path& path, const CamerasOfColmapModel& cameras) {
  return WithErrorSubject(path.string(), [&] {
    BinaryModelFile file(path);
    std::vector<KnownPose> poses;
    for (auto left = file.Read<std::uint64_t>(); left > 0; --left) {
      file.Read<std::uint32_t>();
      const AbsolutePose pose{file.Read<std::array<double, 4>>(),
                              file.Read<std::array<double, 3>>()};
      const auto camera = file.Read<std::uint32_t>();
      const std::string name = file.ReadName();
      file.Skip(file.Read<std::uint64_t>(), kBytesOfKeypointRecord);
      WithErrorSubject(name, [&] { AddColmapPose({name, pose}, camera, cameras, poses); });
    }
    file.RequireEnd();
    return poses;
  });
}

}  // namespace

std::vector<KnownPose> ReadColmapPoses(const fs::path& images) {
  const bool is_binary = images.extension() == ".bin";
  const fs::path beside = images.parent_path() / (is_binary ? "cameras.bin" : "cameras.txt");
  CamerasOfColmapModel cameras;
  // A file of another name is not part of a model, and the cameras beside it may be anything.
  if (images.stem() == "images" && fs::exists(beside)) {
    cameras = is_binary ? ReadBinaryCameras(beside) : ReadTextCameras(beside);
    if (cameras.empty())
      Fail("{}: it holds no camera; remove it to have the intrinsics estimated", beside.string());
  }
  return is_binary ? ReadBinaryPoses(images, cameras) : ReadTextPoses(images, cameras);
}

}  // namespace tiepoint
