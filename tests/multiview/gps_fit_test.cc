#include "multiview/alignment/gps_fit.h"

#include <gtest/gtest.h>

#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

// These hold at a latitude of 45 degrees.
constexpr double kMetresPerDegreeNorth = 111'132;
constexpr double kMetresPerDegreeEast = 78'847;

// Returns images whose true centres spread this far east, north and up. Their model is at a tenth
// of the scale, turned about the vertical, and tilted by `tilt_radians`.
std::vector<LocatedImage> Flight(const Vector3d& spread_m, double noise_m, double tilt_radians,
                                 double longitude = 7) {
  std::mt19937 random(static_cast<std::uint32_t>(spread_m.sum()));
  const Eigen::Quaterniond turn =
      Eigen::AngleAxisd(2, Vector3d::UnitZ()) * Eigen::AngleAxisd(tilt_radians, Vector3d::UnitX());
  std::vector<LocatedImage> images;
  for (std::uint32_t i = 0; i < 40; ++i) {
    const Vector3d centre = RandomVector(random, 1).cwiseProduct(spread_m);
    const Vector3d fix = centre + RandomVector(random, 1) * noise_m;
    images.push_back({i,
                      turn * centre / 10,
                      {45 + fix.y() / kMetresPerDegreeNorth,
                       std::remainder(longitude + fix.x() / kMetresPerDegreeEast, 360), fix.z()}});
  }
  return images;
}

void ExpectTrueSimilarity(const std::vector<LocatedImage>& images, double tilt_radians) {
  const Similarity found = FitToGps(images).value_or(GpsFit()).similarity;
  const Eigen::Quaterniond turn =
      Eigen::AngleAxisd(2, Vector3d::UnitZ()) * Eigen::AngleAxisd(tilt_radians, Vector3d::UnitX());
  EXPECT_NEAR(found.scale, 10, 0.1);
  EXPECT_LT(turn.conjugate().angularDistance(Eigen::Quaterniond(found.rotation)), 0.02);
}

TEST(FitToGps, CorrectsATiltAndIgnoresWildPositions) {
  std::vector<LocatedImage> images = Flight({200, 100, 5}, 2, 0.3);
  for (std::size_t i = 0; i < images.size(); i += 4) images[i].gps = {0, 0, 0};
  ExpectTrueSimilarity(images, 0.3);
  const Georeference georeference = FitToGps(images).value_or(GpsFit()).georeference;
  EXPECT_NEAR(georeference.origin.latitude_degrees, 45, 0.001);
  EXPECT_LT(Vector3d(georeference.residuals.at(1).offset_m.data()).norm(), 4);
  EXPECT_GT(Vector3d(georeference.residuals.at(0).offset_m.data()).norm(), 1e6);
}

TEST(FitToGps, CorrectsAModelThatStandsOnItsSide) {
  ExpectTrueSimilarity(Flight({200, 100, 5}, 2, 1.5), 1.5);
}

TEST(FitToGps, KeepsAStraightFlightUpright) { ExpectTrueSimilarity(Flight({200, 0, 0}, 2, 0), 0); }

TEST(FitToGps, NeedsNoAltitudes) {
  std::vector<LocatedImage> images = Flight({200, 100, 30}, 2, 0);
  for (LocatedImage& image : images) image.gps.altitude_m.reset();
  ExpectTrueSimilarity(images, 0);
}

TEST(FitToGps, CrossesThe180thMeridian) {
  ExpectTrueSimilarity(Flight({200, 100, 5}, 2, 0, 180), 0);
}

TEST(FitToGps, LetsNoDriftOfTheAltitudeTiltAShortWalk) {
  std::vector<LocatedImage> images = Flight({8, 3, 0.2}, 0.2, 0);
  for (LocatedImage& image : images) image.gps.altitude_m = 5 * image.centre.x();
  const Similarity found = FitToGps(images).value_or(GpsFit{{.scale = 0}, {}}).similarity;
  EXPECT_NEAR(found.scale, 10, 1);
  EXPECT_GT(found.rotation(2, 2), std::cos(0.03));
}

TEST(FitToGps, TakesTheTiltOfASmallSurveyFromItsPositions) {
  ExpectTrueSimilarity(Flight({20, 15, 1}, 0.01, 0.1), 0.1);
}

TEST(FitToGps, RefusesThreeUnrelatedPositionsAndAClimb) {
  const std::vector<LocatedImage> images = Flight({200, 100, 5}, 0, 0);
  int accepted = 0;
  for (std::size_t first = 0; first < 20; ++first) {
    std::vector<LocatedImage> three(3);
    for (std::size_t i = 0; i < three.size(); ++i)
      three[i] = {0, images[first + i].centre, images[first + i + 17].gps};
    accepted += FitToGps(three) ? 1 : 0;
    EXPECT_TRUE(FitToGps(std::span(images).subspan(first, 3)));
  }
  // Two random triangles are now and then alike.
  EXPECT_LE(accepted, 2);
  EXPECT_FALSE(FitToGps(Flight({0, 0, 100}, 2, 0)));
}

TEST(FitToGps, RefusesPositionsThatGiveNoScale) {
  EXPECT_FALSE(FitToGps(Flight({1, 1, 0.2}, 5, 0)));
  std::vector<LocatedImage> images = Flight({200, 100, 5}, 0, 0);
  EXPECT_FALSE(FitToGps(std::span(images).first(2)));
  for (LocatedImage& image : images) image.gps = {45, 7, 100};
  EXPECT_FALSE(FitToGps(images));
}

}  // namespace
}  // namespace tiepoint::test
