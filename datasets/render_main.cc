// The program tiepoint-render, which writes a synthetic set of photos with its ground truth.

#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <boost/program_options.hpp>
#include <iostream>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/openmp_for.h"
#include "base/workers.h"
#include "datasets/captures.h"
#include "datasets/image_files.h"
#include "datasets/rig_walk.h"
#include "datasets/survey.h"
#include "geometry/cameras/lens.h"

namespace tiepoint::datasets {
namespace {

namespace po = boost::program_options;

constexpr std::string_view kXmpOfSphericalPhoto =
    R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">)"
    R"(<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
    R"(<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" )"
    R"(GPano:ProjectionType="equirectangular"/></rdf:RDF></x:xmpmeta>)";

// Writes the photos of a capture, and their true cameras in cameras.txt. A rig gets a folder for
// each camera, and its configuration in rig.json.
void RenderCapture(const std::filesystem::path& out, const Capture& capture) {
  const std::vector<std::string>& rig = capture.rig_cameras;
  const auto name = [&](std::size_t index) {
    if (rig.empty()) return fmt::format("{:04}.jpg", index);
    return fmt::format("{}/{:04}.jpg", rig[index % rig.size()], index / rig.size());
  };
  OpenMpParallelFor(capture.shots.size(), AvailableCores(), [&](std::size_t index) {
    const Shot& shot = capture.shots[index];
    WriteImageFile(capture.render(index, shot), out / "images" / name(index),
                   IsSpherical(shot.camera.model) ? kXmpOfSphericalPhoto : "");
  });
  if (!rig.empty())
    fmt::output_file((out / "rig.json").string()).print("{}", RigConfigurationOf(capture));
  auto truth = fmt::output_file((out / "cameras.txt").string());
  truth.print(
      "# name width height fx fy cx cy world_from_camera(9, by rows) centre(3)\n"
      "# Here the top-left pixel's centre is (0, 0).\n");
  for (std::size_t index = 0; index < capture.shots.size(); ++index) {
    const auto& [camera, world_from_camera, centre] = capture.shots[index];
    const Eigen::Matrix3d k = Lens(camera).Intrinsics();
    const Eigen::Matrix3d by_rows = world_from_camera.transpose();
    truth.print("{} {} {} {} {} {} {} {} {}\n", name(index), camera.width, camera.height, k(0, 0),
                k(1, 1), k(0, 2) - 0.5, k(1, 2) - 0.5, fmt::join(std::span(by_rows.data(), 9), " "),
                fmt::join(std::span(centre.data(), 3), " "));
  }
}

// Writes the photos of an aerial survey, and the pairs that overlap by a third in overlaps.txt.
void RenderSurvey(const std::filesystem::path& out, int count, int width, int seed) {
  RequireWithin("images", count, Survey::kMinImages, 99999);
  const Survey survey(count, width, seed);
  const auto name = [](std::size_t index) { return fmt::format("{:05}.jpg", index); };
  ParallelFor(count, AvailableCores(), [&](std::size_t index) {
    WriteImageFile(survey.Crop(index), out / "images" / name(index));
  });
  auto truth = fmt::output_file((out / "overlaps.txt").string());
  for (const auto& [a, b] : survey.PairsThatShare(1.0 / 3))
    truth.print("{} {}\n", name(a), name(b));
}

// These two change a PINHOLE camera, and keep its first four parameters in their places.
void MakeFisheye(Camera& camera) {
  const std::vector<double>& k = camera.params;
  camera.params = {0.4 * k[0], 0.4 * k[1], k[2], k[3], 0, 0, 0, 0};
  camera.model = CameraModel::kOpenCvFisheye;
}

void AddRadialDistortion(double k1, Camera& camera) {
  if (k1 == 0) return;
  if (camera.model == CameraModel::kPinhole) camera.model = CameraModel::kOpenCv;
  camera.params.resize(8);
  camera.params[4] = k1;
}

int Main(int argc, char** argv) {
  po::options_description options(
      "usage: tiepoint-render OUT\nWrites OUT/images, and the truth beside them");
  const std::string scenes = fmt::to_string(fmt::join(CaptureNames(), ", "));
  options.add_options()("out", po::value<std::string>(), "the folder")(
      "images", po::value<int>()->default_value(12), "how many")(
      "scene", po::value<std::string>()->default_value("hall"), scenes.c_str())(
      "survey", "shuffled crops of a ground that wraps round, in the place of a scene")(
      "width", po::value<int>()->default_value(1280), "in pixels; the height is 3/4 of it")(
      "k1", po::value<double>()->default_value(0), "radial distortion, which cameras.txt omits")(
      "fisheye", "an equidistant lens with 0.4 times the focal length")(
      "seed", po::value<int>()->default_value(0), "of the textures")("help", "print this text");
  po::variables_map given;
  po::store(po::command_line_parser(argc, argv)
                .options(options)
                .positional(po::positional_options_description().add("out", 1))
                .run(),
            given);
  if (given.contains("help") || !given.contains("out")) {
    std::cout << options;
    return given.contains("help") ? 0 : 2;
  }
  const int width = given["width"].as<int>();
  RequireWithin("width", width, 16, 16384);
  const std::filesystem::path out = given["out"].as<std::string>();
  const int count = given["images"].as<int>();
  const int seed = given["seed"].as<int>();
  if (given.contains("survey")) {
    RenderSurvey(out, count, width, seed);
  } else {
    RequireWithin("images", count, 1, 99999);
    Capture capture = MakeCapture(given["scene"].as<std::string>(), count, width, seed);
    for (Shot& shot : capture.shots) {
      if (given.contains("fisheye")) MakeFisheye(shot.camera);
      AddRadialDistortion(given["k1"].as<double>(), shot.camera);
    }
    RenderCapture(out, capture);
  }
  return 0;
}

}  // namespace
}  // namespace tiepoint::datasets

int main(int argc, char** argv) {
  try {
    return tiepoint::datasets::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tiepoint-render: error: " << error.what() << '\n';
    return 1;
  }
}
