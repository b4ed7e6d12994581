#include "store/store.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "database/published_geometry.h"
#include "database/schema.h"
#include "store/read_model.h"
#include "store/result_status.h"
#include "support/environment.h"
#include "support/store_peer.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

constexpr int kKeypoints = 8;

// Returns every field of the pairs' records as text, so that a difference shows where it is.
std::vector<std::string> DescribePairs(const Catalog& catalog) {
  const auto text_of = [](const std::optional<Provenance>& provenance) {
    return provenance ? fmt::format("{}/{}", provenance->recipe, provenance->inputs) : "-";
  };
  std::vector<std::string> lines;
  lines.reserve(catalog.pairs.size());
  for (const auto& [pair, record] : catalog.pairs) {
    lines.push_back(fmt::format(
        "{} {}: {} {} {} {} {} {} {:x} {} {} {} {:x} {:x}", pair.first, pair.second,
        record.match_count.value_or(-1), text_of(record.match_provenance),
        record.verified_inlier_count.value_or(-1), text_of(record.geometry_provenance),
        text_of(record.guided_provenance), record.published_inlier_count.value_or(-1),
        record.selection_hash.value_or(0), record.outcome ? static_cast<int>(*record.outcome) : 0,
        record.is_disputed, record.counts.inliers, record.inlier_grid_masks[0],
        record.inlier_grid_masks[1]));
  }
  return lines;
}

ImageFeaturesUpdate FeaturesFor(const std::string& name, CameraId camera) {
  return {
      .record = {.name = name, .camera = camera, .origin = ImageOrigin{.recipe = 1}},
      .keypoints = ToBlob(std::vector<Keypoint>(kKeypoints, {1, 2, 3, 0})),
      .descriptors = std::make_shared<const Descriptors>(std::vector<SiftDescriptor>(kKeypoints))};
}

// Returns a verified pair with two inliers, to which guided matching has added one.
PairGeometryResults VerifiedResults(Hash inputs = 7) {
  const TwoViewGeometry verified{.kind = PairKind::kUncalibrated,
                                 .inliers = {{0, 1}, {2, 3}},
                                 .fundamental = Matrix3{1, 2, 3, 4, 5, 6, 7, 8, 9},
                                 .essential = {},
                                 .homography = {},
                                 .pose = {}};
  TwoViewGeometry guided = verified;
  guided.inliers = {{4, 5}};
  guided.fundamental = Matrix3{9, 8, 7, 6, 5, 4, 3, 2, 1};
  return {.outcome = PairOutcome::kVerified,
          .counts = {.inliers = 2, .guided = 3},
          .inlier_grid_masks = {1, 2},
          .verified_provenance = {3, inputs},
          .verified = verified,
          .serialized_models = {0.5, 0.25},
          .guided_provenance = {4, inputs},
          .guided = guided};
}

class StoreTest : public testing::Test {
 protected:
  static constexpr ImagePair kPair{1, 2};

  StoreTest() {
    CameraRecord camera;
    camera.camera = PlainCamera();
    const CameraId id = store_.AddCamera(camera);
    for (const char* name : {"a", "b", "c", "d"}) store_.PutFeatures({}, FeaturesFor(name, id));
    store_.PlanPairs({&kPair, 1});
  }

  TwoViewGeometry Published() {
    return StoreTestPeer{store_}.Read(
        [](Connection& db) { return ReadPublishedGeometry(db, kPair); });
  }

  // Makes one change, of a kind and to a pair that `random` chooses.
  void ChangeAtRandom(std::mt19937& random) {
    const ImageId from = 1 + random() % 4;
    const ImageId to = 1 + (from + random() % 3) % 4;
    const ImagePair pair = ImagePair::Of(from, to);
    store_.PlanPairs({&pair, 1});
    const PairRecord& record = store_.catalog().pairs.at(pair);
    const RawMatches matches{Matches(random() % 5), Provenance{2, random()}};
    switch (random() % 9) {
      case 0:
        return store_.PutMatches(from, to, matches);
      case 1:
        return store_.PutMatches(from, to, {matches.matches, std::nullopt});
      case 2:
        return store_.PutGeometry(from, to, VerifiedResults(random()), matches);
      case 3:
        return store_.PutGeometry(from, to, {.verified_provenance = {3, random()}});
      case 4:
        return store_.RemovePairs({pair});
      case 5:
        if (record.IsVerified()) store_.SetVerdict(pair, static_cast<PairVerdict>(random() % 5));
        return;
      case 6:
        if (record.IsVerified()) store_.PublishAllInliers(pair);
        return;
      case 7:
        if (record.IsVerified()) store_.PublishSelectedInliers(from, to, Matches(random() % 4));
        return;
      default:
        if (record.IsVerified()) store_.Unpublish(pair);
    }
  }

  ScratchFolder folder_;
  StageTimeline timeline_;
  Store store_{OpenDatabase(folder_ / "scene.db", DatabaseAccess::kCreate), timeline_};
};

TEST_F(StoreTest, TheCatalogAlwaysEqualsTheFile) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    ChangeAtRandom(random);
    ASSERT_EQ(DescribePairs(store_.catalog()),
              DescribePairs(StoreTestPeer{store_}.Read(&ReadCatalog)))
        << seed;
  }
}

TEST_F(StoreTest, WithdrawingAPairLeavesItsVerifiedGeometry) {
  const PairGeometryResults results = VerifiedResults();
  store_.PutGeometry(1, 2, results);
  EXPECT_TRUE(store_.catalog().pairs.at(kPair).AwaitsPublishing());
  EXPECT_EQ(Published(), TwoViewGeometry());
  store_.PublishAllInliers(kPair);
  EXPECT_EQ(Published().inliers, Matches({{0, 1}, {2, 3}, {4, 5}}));
  EXPECT_EQ(Published().fundamental, results.guided.fundamental);

  store_.Unpublish(kPair);
  EXPECT_EQ(Published(), TwoViewGeometry());
  EXPECT_TRUE(store_.catalog().pairs.at(kPair).IsWithheld());
  const PairGeometryResults stored = store_.GeometryResultsOf(1, 2);
  EXPECT_EQ(stored.verified, results.verified);
  EXPECT_EQ(stored.guided, results.guided);
  EXPECT_EQ(stored.serialized_models, results.serialized_models);

  store_.PublishAllInliers(kPair);
  EXPECT_EQ(Published(), results.Combined());
}

TEST_F(StoreTest, ASelectionHasTheMatricesOfAllInliers) {
  store_.PutGeometry(1, 2, VerifiedResults());
  TwoViewGeometry expected = VerifiedResults().Combined();
  for (const Matches& selected : {Matches{{2, 3}}, Matches{{4, 5}}, Matches{}}) {
    expected.inliers = selected;
    EXPECT_TRUE(store_.PublishSelectedInliers(1, 2, selected));
    EXPECT_FALSE(store_.PublishSelectedInliers(1, 2, selected));
    EXPECT_EQ(Published(), expected);
    EXPECT_EQ(store_.catalog().pairs.at(kPair).InlierCount(), 3);
  }
  EXPECT_EQ(store_.VerifiedGeometryOf(1, 2), VerifiedResults().Combined());
}

TEST_F(StoreTest, NewGeometryDoesNotPublishAContradictedPair) {
  store_.PutGeometry(1, 2, VerifiedResults());
  store_.SetVerdict(kPair, PairVerdict::kContradicted);
  store_.PutGeometry(1, 2, VerifiedResults());
  EXPECT_EQ(Published(), TwoViewGeometry());
  EXPECT_EQ(store_.catalog().pairs.at(kPair).Verdict(), PairVerdict::kContradicted);
}

TEST_F(StoreTest, ResultsRunInTheOrderThatTheCallerNames) {
  store_.PutGeometry(2, 1, VerifiedResults(), RawMatches{{{6, 7}}, Provenance{2, 5}});
  EXPECT_EQ(store_.MatchesOf(2, 1), Matches({{6, 7}}));
  EXPECT_EQ(store_.MatchesOf(1, 2), Matches({{7, 6}}));
  EXPECT_EQ(store_.VerifiedGeometryOf(2, 1), VerifiedResults().Combined());
  store_.PublishSelectedInliers(2, 1, {{2, 3}});
  EXPECT_EQ(Published().inliers, Matches({{3, 2}}));
  store_.PublishAllInliers(kPair);
  EXPECT_EQ(Published().inliers, Matches({{1, 0}, {3, 2}, {5, 4}}));
  EXPECT_EQ(store_.catalog().pairs.at(kPair).inlier_grid_masks, InlierGridMasks({2, 1}));
}

TEST_F(StoreTest, InliersThatAreGivenBackAreReturnedInTheStoredOrder) {
  store_.PutGeometry(2, 1, VerifiedResults());
  const std::vector<Matches> stored{{{1, 0}, {3, 2}, {5, 4}}};
  EXPECT_EQ(store_.VerifiedInliersOf({&kPair, 1}), stored);
  store_.KeepVerifiedInliers(2, 1, VerifiedResults().Combined().inliers);
  EXPECT_EQ(store_.VerifiedInliersOf({&kPair, 1}), stored);
  // The last call took the inliers out of memory, so this one reads them from the file.
  EXPECT_EQ(store_.VerifiedInliersOf({&kPair, 1}), stored);
}

TEST(RecentInliersTest, MakesOnlyTheInliersThatItHasRoomFor) {
  const Matches two{{0, 1}, {2, 3}};
  int made = 0;
  const auto make = [&] {
    ++made;
    return Matches(two);
  };
  RecentInliers recent(3 * sizeof(Match));
  recent.Put({1, 2}, two.size(), make);
  recent.Put({1, 3}, two.size(), make);
  EXPECT_EQ(made, 1);
  EXPECT_EQ(recent.Take({1, 3}), std::nullopt);
  EXPECT_EQ(recent.Take({1, 2}), two);
  recent.Put({1, 3}, two.size(), make);
  EXPECT_EQ(recent.Take({1, 3}), two);
}

TEST_F(StoreTest, AReadOfAllButPairsSeesOtherChangesThatAreQueuedBehindPairs) {
  for (Hash digest = 1; digest <= 20; ++digest) {
    for (int i = 0; i < 50; ++i) store_.PutGeometry(1, 2, VerifiedResults());
    store_.PutViewGraphDigest(digest);
    EXPECT_EQ(StoreTestPeer{store_}.ReadAllButPairs(&ReadViewGraphDigest), digest);
  }
}

TEST_F(StoreTest, AChangeThatIsHeldBackIsLostWithoutANextOne) {
  StoreTestPeer{store_}.Read(&ReadOptions);
  store_.DeferUntilNextChange([&] { store_.PutOptions({{"seed", "1"}}); });
  EXPECT_TRUE(StoreTestPeer{store_}.ReadAheadOfQueuedWrites(&ReadOptions).empty());
  store_.RemovePairingRounds();
  EXPECT_EQ(StoreTestPeer{store_}.Read(&ReadOptions).size(), 1);
}

TEST_F(StoreTest, TheReadModelHidesGeometryOfOtherInputs) {
  const ImagePair other{3, 4};
  store_.PlanPairs({&other, 1});
  const ContentOrderedPair ordered = store_.OrderByContent(kPair);
  const Hash inputs = VerificationInputs(store_.catalog(), ordered).Digest();
  store_.PutGeometry(1, 2, VerifiedResults(inputs));
  store_.PutGeometry(3, 4, VerifiedResults(~inputs));
  for (const ImagePair pair : {kPair, other}) store_.PublishAllInliers(pair);
  store_.Commit();

  const ReadModel database(folder_ / "scene.db");
  EXPECT_EQ(database.PublishedGeometryOf(2, 1).inliers, Matches({{1, 0}, {3, 2}, {5, 4}}));
  EXPECT_EQ(database.PublishedGeometryOf(3, 4), TwoViewGeometry());
  EXPECT_TRUE(database.catalog().pairs.at(other).IsWithheld());
}

TEST_F(StoreTest, EveryChangeToHowACameraIsUsedChangesTheDigest) {
  Catalog catalog = store_.catalog();
  const ContentOrderedPair pair{
      .first = 1, .second = 2, .features_hash = 9, .has_identical_features = false};
  CameraRecord& camera = catalog.cameras.at(1);
  const Hash first = VerificationInputs(catalog, pair).Digest();
  std::set<Hash> digests{first};
  const auto is_new = [&] {
    return digests.insert(VerificationInputs(catalog, pair).Digest()).second;
  };
  camera.focal_source = FocalSource::kMatches;
  EXPECT_TRUE(is_new());
  camera.focal_source = FocalSource::kUser;
  EXPECT_TRUE(is_new());
  for (const ImageId id : {1, 2}) catalog.images.at(id).origin = {.content_hash = 5, .recipe = 1};
  EXPECT_TRUE(is_new());
  for (const Hash digest : digests) EXPECT_TRUE(HaveSameFeaturesAndCameras(digest, first));
  camera.camera.params[0] += 1;
  EXPECT_FALSE(HaveSameFeaturesAndCameras(VerificationInputs(catalog, pair).Digest(), first));
}

TEST(ResultStatus, FollowsFromTheProvenance) {
  using enum ResultStatus;
  const Provenance wanted{1, 2};
  EXPECT_EQ(JudgeResult(std::nullopt, wanted, wanted), kMissing);
  EXPECT_EQ(JudgeResult(0, std::nullopt, wanted), kForeign);
  EXPECT_EQ(JudgeResult(0, wanted, wanted), kCurrent);
  EXPECT_EQ(JudgeResult(0, Provenance{3, 2}, wanted), kStale);
  EXPECT_EQ(JudgeResult(0, Provenance{1, 3}, wanted), kStale);
}

}  // namespace
}  // namespace tiepoint::test
