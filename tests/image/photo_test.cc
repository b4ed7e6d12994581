#include "image/photo.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "datasets/image_files.h"
#include "image/photo_folder.h"
#include "support/environment.h"
#include "support/images.h"

namespace tiepoint::test {
namespace {

using testing::HasSubstr;

std::string Encoded(const GreyImage& image, const char* name) {
  const ScratchFolder folder;
  datasets::WriteImageFile(image, folder / name);
  return ReadFile(folder / name);
}

double MeanDifference(const GreyImage& a, const GreyImage& b) {
  if (a.width() != b.width() || a.height() != b.height()) return 255;
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a.Row(0)[i] - b.Row(0)[i]);
  return sum / a.size();
}

TEST(DecodePhoto, ReturnsThePixels) {
  const GreyImage image = RenderedImage(123, 77);
  EXPECT_EQ(MeanDifference(DecodePhoto(Encoded(image, "a.png")).pixels, image), 0);
  EXPECT_LT(MeanDifference(DecodePhoto(Encoded(image, "a.jpg") + "trailer").pixels, image), 3);
}

TEST(DecodePhoto, NamesTheCauseOfAFailure) {
  const GreyImage image = RenderedImage(123, 77);
  for (const char* name : {"a.png", "a.jpg"}) {
    const std::string whole = Encoded(image, name);
    for (const std::size_t size : {std::size_t{20}, whole.size() / 2, whole.size() - 20}) {
      EXPECT_THAT(ErrorOf([&] { DecodePhoto(whole.substr(0, size)); }), HasSubstr("cut off"))
          << name;
    }
  }
  std::string damaged = Encoded(image, "a.png");
  damaged[200] ^= 1;
  EXPECT_THAT(ErrorOf([&] { DecodePhoto(damaged); }), HasSubstr("damaged PNG"));
  EXPECT_THAT(ErrorOf([] { DecodePhoto(""); }), HasSubstr("empty"));
  EXPECT_THAT(ErrorOf([] { DecodePhoto("Some notes"); }), HasSubstr("not a JPEG, PNG"));
}

TEST(DecodePhoto, HalfAJpegIsCutOffEvenIfZerosFillItUp) {
  const std::string whole = Encoded(RenderedImage(123, 77), "a.jpg");
  const std::string file = whole.substr(0, whole.size() / 2) + std::string(1 << 16, '\0');
  EXPECT_THAT(ErrorOf([&] { DecodePhoto(file); }), HasSubstr("cut off"));
}

TEST(DecodePhoto, RefusesAHugeHeaderBeforeAllocating) {
  std::string file = Encoded(RenderedImage(16, 16), "a.jpg");
  file.replace(file.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  EXPECT_THAT(ErrorOf([&] { DecodePhoto(file); }), HasSubstr("60000x60000"));
}

TEST(DecodePhoto, ReadsWhatCamerasAndEditorsWrite) {
  SKIP_WITHOUT_DATA();
  int read = 0;
  int heic_files_left_out = 0;
  for (const PhotoFile& file : ScanPhotoFolder(DataFolder() / "formats").photos) {
    const std::string error =
        ErrorOf([&] { DecodePhoto(ReadFile(DataFolder() / "formats" / file.name)); });
    if (error.find("built without libheif") != std::string::npos) {
      ++heic_files_left_out;
      continue;
    }
    EXPECT_EQ(error, "") << file.name;
    ++read;
  }
  EXPECT_GE(read + heic_files_left_out, 77);
  if (heic_files_left_out > 0) GTEST_SKIP() << "this build has no libheif; the other files passed";
}

}  // namespace
}  // namespace tiepoint::test
