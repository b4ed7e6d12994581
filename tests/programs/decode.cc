// tiepoint-decode FILE FOLDER writes all that Tiepoint reads from an image, for tests to compare
// with other decoders: grey.pgm, colours.ppm, mask.pgm, opacity.pgm if there is one, and its
// metadata as JSON on standard output.

#include <fmt/format.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "image/photo.h"

namespace tiepoint {
namespace {

void WritePnm(const std::filesystem::path& path, int width, int height, int colours,
              const void* pixels) {
  std::ofstream out(path, std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out << fmt::format("P{} {} {} 255\n", colours == 1 ? 5 : 6, width, height);
  out.write(static_cast<const char*>(pixels), std::streamsize{width} * height * colours);
}

void WriteGrey(const std::filesystem::path& path, const GreyImage& image) {
  if (image.size() > 0) WritePnm(path, image.width(), image.height(), 1, image.Row(0));
}

nlohmann::json ToJson(const PhotoMetadata& metadata) {
  nlohmann::json json{{"camera", metadata.camera}, {"orientation", metadata.orientation}};
  if (metadata.focal_px) json["focal_px"] = *metadata.focal_px;
  if (metadata.gps) {
    const auto& [latitude, longitude, altitude_m] = *metadata.gps;
    json["gps"] = {latitude, longitude};
    if (altitude_m) json["gps"].push_back(*altitude_m);
  }
  return json;
}

void WriteAll(const std::string& file, const std::filesystem::path& folder) {
  {
    const Photo photo = DecodePhoto(file);
    WriteGrey(folder / "grey.pgm", photo.pixels);
    WriteGrey(folder / "opacity.pgm", photo.opacity);
    std::cout
        << ToJson(photo.metadata).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
  WriteGrey(folder / "mask.pgm", DecodeMask(file));
  const ColourImage colours = DecodeColours(file);
  WritePnm(folder / "colours.ppm", colours.width, colours.height, 3, colours.pixels.get());
}

}  // namespace
}  // namespace tiepoint

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: tiepoint-decode FILE FOLDER\n";
    return 2;
  }
  try {
    tiepoint::WriteAll(tiepoint::ReadFile(words[1]), words[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
