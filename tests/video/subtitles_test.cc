#include "video/subtitles.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::DoubleNear;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

// Reads a file in which cue i lasts from second i to second i + 1.
Telemetry TelemetryOfCues(const std::vector<std::string>& cues) {
  std::string text = "\xEF\xBB\xBF";
  for (std::size_t i = 0; i < cues.size(); ++i) {
    text += fmt::format("{1}\r\n00:00:{0:02},000 --> 00:00:{1:02},000\r\n{2}\r\n\r\n", i, i + 1,
                        cues[i]);
  }
  return ReadSubtitleFile(ScratchFolder().Write("clip.srt", text));
}

auto IsFixAt(double latitude, double longitude, std::optional<double> altitude) {
  return Optional(FieldsAre(DoubleNear(latitude, 1e-9), DoubleNear(longitude, 1e-9), altitude));
}

TEST(Subtitles, EachOfDjisFormsGivesThePosition) {
  for (const char* cue :
       {"<font size=\"28\">\n[latitude: -47.25] [longitude: 8.5] [rel_alt: 3 abs_alt: 20.5]</font>",
        "[iso : 100] [latitude : -47.25] [longtitude : 8.5] [altitude: 20.500000]",
        "F/2.8, SS 206.14, ISO 100, EV 0, GPS (8.5, -47.25, 19), D 2.8m, H 20.50m, H.S 1.00m/s",
        "F/5.6, RTK (8.5, -47.25, 15), HOME (8.4, -47.2, 50.1m), D 2.8m, H 20.50m, H.S 1.00m/s",
        "HOME(8.4,-47.2) 2017.08.05 14:11:51\nGPS(8.5,-47.25,16) BAROMETER:20.5",
        "GPS(-47.25,\u00A08.5,0.0M) BAROMETER:20.5M"}) {
    const Telemetry telemetry = TelemetryOfCues({cue});
    EXPECT_THAT(telemetry.PositionAt(0.5), IsFixAt(-47.25, 8.5, 20.5)) << cue;
    EXPECT_THAT(telemetry.problem, IsEmpty());
  }
}

TEST(Subtitles, SpeechAndAReceiverWithoutAFixGiveNothing) {
  const Telemetry telemetry = TelemetryOfCues({"What latitude is this? My GPS is off.",
                                               "[latitude: 0.000000] [longitude: 0.000000]",
                                               "GPS (n/a, n/a, 0), D n/a, H 0.00m"});
  EXPECT_THAT(telemetry.positions, IsEmpty());
  EXPECT_THAT(telemetry.problem, IsEmpty());
}

TEST(Subtitles, APositionLiesBetweenItsCuesButNotInAGap) {
  const Telemetry telemetry =
      TelemetryOfCues({"GPS(179.9,10,9) BAROMETER:10", "GPS(-179.9,11,9) BAROMETER:20", "", "", "",
                       "", "GPS(5,6,9)"});
  EXPECT_THAT(telemetry.PositionAt(0.75), IsFixAt(10.75, -179.95, 17.5));
  EXPECT_THAT(telemetry.PositionAt(1.5), IsFixAt(11, -179.9, 20));
  EXPECT_FALSE(telemetry.PositionAt(4));
  EXPECT_THAT(telemetry.PositionAt(5.5), IsFixAt(6, 5, std::nullopt));
  EXPECT_FALSE(telemetry.PositionAt(9));
}

TEST(Subtitles, ACueThatCannotBeRightIsNamedAndLeftOut) {
  for (const char* cue : {"[latitude: 47,25] [longitude: 8,5]", "GPS(8,5,47,25,19)",
                          "[latitude: 147.25] [longitude: 8.5]"}) {
    const Telemetry telemetry = TelemetryOfCues({"GPS(8.5,47.25,19)", cue});
    EXPECT_THAT(telemetry.problem, HasSubstr("clip.srt:6: ")) << cue;
    EXPECT_EQ(telemetry.positions.size(), 1);
  }
}

TEST(Subtitles, ATimeBeyondAnyClipIsNamedAndLeftOut) {
  const Telemetry telemetry = ReadSubtitleFile(
      ScratchFolder().Write("clip.srt", "1\n-1e308:0 --> 00:00:01,000\nGPS(8.5,47.25,19)\n"));
  EXPECT_THAT(telemetry.problem, HasSubstr("is no time"));
  EXPECT_THAT(telemetry.positions, IsEmpty());
}

TEST(Subtitles, AFileThatIsEmptyOrOverTheLimitIsNamed) {
  const ScratchFolder scratch;
  EXPECT_THAT(ReadSubtitleFile(scratch.Write("clip.srt", "")).problem, HasSubstr("clip.srt: "));
  std::filesystem::resize_file(scratch / "clip.srt", kMaxSubtitleBytes + 1);
  EXPECT_THAT(ReadSubtitleFile(scratch / "clip.srt").problem,
              testing::AllOf(HasSubstr("clip.srt"), HasSubstr("limit")));
}

TEST(Subtitles, TheZoomIsTheFocalLengthTimesTheDigitalOne) {
  const Telemetry telemetry = TelemetryOfCues({"[focal_len : 240] [dzoom_ratio: 10000, delta:0]",
                                               "[focal_len : 480] [dzoom_ratio: 15000, delta:0]"});
  EXPECT_EQ(telemetry.ZoomAt(1) / telemetry.ZoomAt(0.9), 3);
}

}  // namespace
}  // namespace tiepoint::test
