// Tests the decoders on files that are small enough to spell out here. tests/tools/test_formats.py
// tests them on the files of real encoders.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <tiff.h>

#include "image/photo.h"
#include "support/environment.h"
#include "support/exif_writer.h"

namespace tiepoint::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using enum ExifWriter::Section;

std::vector<int> Values(const GreyImage& image) {
  return {image.Row(0), image.Row(0) + image.size()};
}

std::vector<int> Greys(const std::string& file) { return Values(DecodePhoto(file).pixels); }

std::string DecodingErrorOf(const std::string& file) {
  return ErrorOf([&] { DecodePhoto(file); });
}

// Returns the tags of a grey TIFF file that has no pixels yet.
ExifWriter GreyTiff(std::uint32_t width, std::uint32_t height, int bits) {
  return ExifWriter()
      .Long(kMain, TIFFTAG_IMAGEWIDTH, width)
      .Long(kMain, TIFFTAG_IMAGELENGTH, height)
      .Short(kMain, TIFFTAG_BITSPERSAMPLE, bits)
      .Short(kMain, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
}

// Returns a TIFF file with these tags, and `pixels` as its only strip.
std::string WithPixels(ExifWriter tags, const std::string& pixels) {
  tags.Long(kMain, TIFFTAG_STRIPBYTECOUNTS, pixels.size());
  return tags.Long(kMain, TIFFTAG_STRIPOFFSETS, tags.Block().size()).Block() + pixels;
}

TEST(Pnm, ReadsAllSixKinds) {
  for (const std::string& file :
       {"P1 3 1 101"s, "P2\n# Remark\n3 1 # Another\n7\n0 7 0\n"s, "P3 3 1 1 0 0 0 1 1 1 0 0 0"s,
        "P4 3 1\n\xA0"s, "P5 3 1 1000\n\0\0\x03\xE8\0\0"s, "P6 3 1 9#Remark\n\0\0\0\t\t\t\0\0\0"s,
        "P5\r\n3 1\r\n255\r\n\0\xFF\0"s}) {
    EXPECT_THAT(Greys(file), ElementsAre(0, 255, 0)) << file;
  }
  EXPECT_THAT(Greys("P5 2 1 255\r\n#"), ElementsAre('\n', '#'));
  EXPECT_THAT(DecodeColours("P3 1 1 255 1 2 3").At(0, 0), ElementsAre(1, 2, 3));
}

TEST(Pnm, NamesTheCauseOfAFailure) {
  EXPECT_THAT(DecodingErrorOf("P2 2 2 9 1 2 3"), HasSubstr("cut off"));
  EXPECT_THAT(DecodingErrorOf("P5 2 2 255\nabc"), HasSubstr("cut off"));
  EXPECT_THAT(DecodingErrorOf("P2 1 1 9 10"), HasSubstr("10 is above its largest, 9"));
  EXPECT_THAT(DecodingErrorOf("P2 1 1 65536 1"), HasSubstr("must be 1 to 65535"));
  EXPECT_THAT(DecodingErrorOf("P2 -1 1 9 1"), HasSubstr("a number is missing"));
  EXPECT_THAT(DecodingErrorOf("P2 0 1 9 1"), HasSubstr("no pixels"));
}

// Returns a PGM file of one row: 256 evenly spaced values from `low` to `high`, and then `more`.
std::string Ramp(int low, int high, int declared = 65535, const std::vector<int>& more = {}) {
  std::string file = fmt::format("P2 {} 1 {}", 256 + more.size(), declared);
  for (int i = 0; i < 256; ++i) file += fmt::format(" {}", low + ((high - low) * i + 127) / 255);
  for (const int value : more) file += fmt::format(" {}", value);
  return file;
}

TEST(Depth, ValuesThatFillADepthKeepItsRange) {
  for (const int white : {255, 1023, 4095, 16383, 65535}) {
    for (const int declared : {white, 65535}) {
      const auto greys = Greys(Ramp(white / 5, white, declared));
      EXPECT_THAT(std::pair(greys.front(), greys.back()), testing::Pair(51, 255)) << white;
    }
  }
  EXPECT_THAT(Greys(WithPixels(GreyTiff(4, 1, 12), "\x0A\x0F\xFF\x33\x39\x99")),
              ElementsAre(10, 255, 51, 153));
}

TEST(Depth, NeitherAnOffsetNorOutliersDecideTheRange) {
  const auto plain = Greys(Ramp(0, 255, 255));
  for (const std::vector<int>& outliers : {std::vector<int>(),
                                           {65535},
                                           {0, 20'000, 65535},
                                           std::vector(600, 0),
                                           std::vector(90, 65535)}) {
    auto greys = Greys(Ramp(7742, 7742 + 510, 65535, outliers));
    greys.resize(plain.size());
    EXPECT_EQ(greys, plain) << outliers.size();
  }
}

TEST(Transparency, HalfOrMoreIsMarked) {
  const auto tags = GreyTiff(3, 1, 8)
                        .Short(kMain, TIFFTAG_SAMPLESPERPIXEL, 2)
                        .Short(kMain, TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNASSALPHA);
  const std::string file = WithPixels(tags, "\1\x7F\1\x80\0\xFF"s);
  EXPECT_THAT(Greys(file), ElementsAre(1, 1, 0));
  EXPECT_THAT(Values(DecodePhoto(file).opacity), ElementsAre(0, 255, 255));
  EXPECT_THAT(Values(DecodeMask(file)), ElementsAre(0, 255, 0));
  EXPECT_EQ(DecodePhoto(WithPixels(tags, "\1\x80\1\x80\0\xFF"s)).opacity.size(), 0);
}

TEST(DecodeMask, KeepsTheFaintestValue) {
  EXPECT_THAT(Values(DecodeMask("P3 3 1 65535 0 0 0 0 0 1 65535 0 0")), ElementsAre(0, 255, 255));
}

TEST(SizeLimit, HoldsInEveryFormat) {
  const std::string png = "\x89PNG\r\n\x1A\n\0\0\0\rIHDR"s;
  const std::string pixels = "\0\0\0\0IDAT"s;
  const std::vector<std::string> files{
      "P6 60000 60000 255\n"s,
      "P6 4294967296 4294967296 255\n"s,
      "P1 1 1000001\n"s,
      png + "\0\0\xEA\x60\0\0\xEA\x60\x08\0\0\0\0\xA5\xB9\x2A\x9E"s + pixels,
      png + "\x7F\xFF\xFF\xFF\x7F\xFF\xFF\xFF\x08\0\0\0\0\x31\xA2\x54\xBA"s + pixels,
      WithPixels(GreyTiff(60000, 60000, 8), "x"),
      WithPixels(GreyTiff(0x7FFFFFFF, 0x7FFFFFFF, 16), "x"),
      "RIFF\x16\0\0\0WEBPVP8X\x0A\0\0\0\0\0\0\0\x5F\xEA\0\x5F\xEA\0"s,
  };
  for (const std::string& file : files) {
    EXPECT_THAT(DecodingErrorOf(file), HasSubstr("pixels is over the limit of"))
        << file.substr(0, 30);
  }
}

TEST(OtherFormats, AreNamedWithWhatToDo) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"II*\0\x10\0\0\0CR\2\0"s, "RAW file (Canon CR2); develop"},
      {"\0\0\0\020ftypcrx \0\0\0\1"s, "RAW file (Canon CR3); develop"},
      {"FUJIFILMCCD-RAW 0201", "RAW file (Fujifilm RAF); develop"},
      {"IIRO\x08\0\0\0"s, "RAW file (Olympus ORF); develop"},
      {"IIU\0\x18\0\0\0"s, "RAW file (Panasonic RW2); develop"},
      {"\0\0\0\024ftypmif1\0\0\0\0avis"s,
       "animated AVIF format, which Tiepoint does not read; convert"},
      {"\xFF\x0A", "JPEG XL"},
      {"v/1\x01", "OpenEXR"},
      {"8BPS\0\1"s, "PSD"},
      {"\0\0\0\020ftypisom\0\0\0\0"s, "video (MP4 or QuickTime); give it to `run`"},
      {"RIFF\0\0\0\0AVI "s, "video (AVI)"}};
  for (const auto& [file, cause] : cases) EXPECT_THAT(DecodingErrorOf(file), HasSubstr(cause));
}

TEST(OtherFormats, ThePreviewOfARawFileIsNotTakenForThePhoto) {
  const auto preview = [](const char* make) {
    return GreyTiff(1, 1, 8).Text(kMain, TIFFTAG_MAKE, make);
  };
  const auto over_sensor_data = [](ExifWriter tags) {
    return tags.Long(kMain, TIFFTAG_SUBIFD, ExifWriter::OffsetOf(kPhoto))
        .Short(kPhoto, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_CFA);
  };
  const auto cause = [](const ExifWriter& tags) { return DecodingErrorOf(WithPixels(tags, "x")); };
  EXPECT_EQ(cause(preview("NIKON")), "");
  EXPECT_THAT(cause(over_sensor_data(preview("NIKON CORPORATION"))),
              HasSubstr("RAW file (Nikon NEF)"));
  EXPECT_THAT(cause(over_sensor_data(ExifWriter().Text(kMain, TIFFTAG_MAKE, "SONY"))),
              HasSubstr("RAW file (Sony ARW)"));
  EXPECT_THAT(cause(over_sensor_data(preview("Acme"))), HasSubstr("RAW file"));
  EXPECT_THAT(cause(preview("Acme").Byte(kMain, TIFFTAG_DNGVERSION, 1)),
              HasSubstr("RAW file (DNG)"));
  EXPECT_THAT(cause(preview("Acme").Long(kMain, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE)),
              HasSubstr("only a preview"));
}

}  // namespace
}  // namespace tiepoint::test
