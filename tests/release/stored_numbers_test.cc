// Databases store these numbers, so a change to one needs a migration.

#include <gmock/gmock.h>

#include "base/sparse_model.h"
#include "tiepoint/tiepoint.h"

namespace {

namespace tp = tiepoint;

template <class... Enum>
std::vector<int> NumbersOf(Enum... values) {
  return {static_cast<int>(values)...};
}

TEST(StoredEnumerators, KeepTheirNumbers) {
  using enum tp::CameraModel;
  using enum tp::PairKind;
  using enum tp::PairOutcome;
  using testing::ElementsAre;
  EXPECT_THAT(NumbersOf(kSimplePinhole, kPinhole, kSimpleRadial, kRadial, kOpenCv, kOpenCvFisheye,
                        kFullOpenCv, kFov, kSimpleRadialFisheye, kRadialFisheye, kThinPrismFisheye),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  EXPECT_THAT(NumbersOf(kRadTanThinPrismFisheye, kSimpleDivision, kDivision, kSimpleFisheye,
                        kFisheye, kEucm, kEquirectangular),
              ElementsAre(11, 12, 13, 14, 15, 16, 17));
  EXPECT_THAT(
      NumbersOf(kNone, kOther, kCalibrated, kUncalibrated, kPlanar, kPanoramic, kPlanarOrPanoramic),
      ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(NumbersOf(kVerified, kTooFewFeatures, kTooFewMatches, kNoConsistentGeometry, kOverlay,
                        kContradictsTheViewGraph, kLookAlike, kExcluded),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  using enum tp::UnplacedReason;
  EXPECT_THAT(NumbersOf(kNoPairs, kNoParallax, kTooFewPoints, kPoseUndetermined),
              ElementsAre(1, 2, 3, 4));
}

}  // namespace
