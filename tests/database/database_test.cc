#include <gmock/gmock.h>
#include <sqlite3.h>

#include <atomic>
#include <thread>

#include "base/file.h"
#include "database/features.h"
#include "database/geometry_columns.h"
#include "database/pair_geometry.h"
#include "database/published_geometry.h"
#include "database/schema.h"
#include "database/writer.h"
#include "support/environment.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

using testing::HasSubstr;

constexpr ImagePair kPair{1, 2};

class DatabaseTest : public testing::Test {
 protected:
  Connection Open(DatabaseAccess access = DatabaseAccess::kCreate) const {
    return OpenDatabase(path_, access);
  }

  static void AddImages(Connection& db) {
    CameraRecord record;
    record.camera = PlainCamera();
    WriteCamera(db, 1, record);
    WriteImage(db, 1, {"a'); DROP TABLE images; --.jpg", 1, {}, ImageOrigin{}});
    WriteImage(db, 2, {"b\xFF.jpg", 1, {}, {}});
  }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "scene.db";
};

TEST_F(DatabaseTest, NamesStayText) {
  Connection db = Open();
  AddImages(db);
  const auto images = ReadImages(db);
  EXPECT_EQ(images.at(1).name, "a'); DROP TABLE images; --.jpg");
  EXPECT_EQ(images.at(2).name, "b\xFF.jpg");
  EXPECT_EQ(db.QueryInteger("SELECT count(*) FROM frames JOIN frame_data USING (frame_id)"), 2);
}

TEST_F(DatabaseTest, TagsSayWhichTypeDescriptorsHave) {
  Connection db = Open();
  AddImages(db);
  const KeypointBlob keypoints = ToBlob(std::vector<Keypoint>{{10, 20, 2, 0.5}});
  const Descriptors sift = std::vector<SiftDescriptor>{{1, 2, 3}};
  const Descriptors surf = std::vector<SurfDescriptor>{{{1, -2, 3}, -1}};
  WriteFeatures(db, 1, keypoints, sift);
  WriteFeatures(db, 2, keypoints, surf);
  const auto expect_read = [&](ImageId id, const Descriptors& expected) {
    EXPECT_EQ(ReadDescriptors(db, id), expected);
    EXPECT_EQ(ReadImages(db).at(id).feature_type,
              expected.empty() ? std::nullopt : std::optional(expected.type()));
  };
  expect_read(1, sift);
  expect_read(2, surf);

  // Another program's 128 bytes are not SIFT's if their tag says otherwise.
  db.Execute("UPDATE descriptors SET type = 1 WHERE image_id = 1");
  expect_read(1, {});

  // COLMAP 3 has no tag, and COLMAP 4 adds one that calls everything SIFT.
  for (const char* change : {"ALTER TABLE descriptors DROP type",
                             "ALTER TABLE descriptors ADD type INTEGER NOT NULL DEFAULT 0"}) {
    db.Execute(change);
    expect_read(1, sift);
    expect_read(2, surf);
  }

  db.Execute("DELETE FROM tiepoint_laplacians");
  expect_read(2, {});
}

TEST_F(DatabaseTest, KeypointsAreAffineShapes) {
  Connection db = Open();
  AddImages(db);
  const std::vector<SiftDescriptor> descriptors{{1, 2, 3}};
  WriteFeatures(db, 1, ToBlob(std::vector<Keypoint>{{10, 20, 2, 0.5}}), descriptors);
  const KeypointBlob blob = ReadKeypoints(db, 1);
  EXPECT_THAT(blob.values, testing::Pointwise(testing::FloatNear(1e-4),
                                              {10.0, 20.0, 1.7552, -0.9589, 0.9589, 1.7552}));
  EXPECT_NEAR(ToKeypoints(blob)[0].angle, 0.5, 1e-6);
  EXPECT_NEAR(ToKeypoints(blob)[0].scale, 2, 1e-6);
  EXPECT_EQ(ReadDescriptors(db, 1), Descriptors(descriptors));

  db.Execute("UPDATE keypoints SET rows = 2");
  EXPECT_THAT(ErrorOf([&] { ReadKeypoints(db, 1); }),
              HasSubstr("keypoints of image 1 are damaged"));
}

TEST_F(DatabaseTest, AForeignGeometryComesBackAsItWas) {
  Connection db = Open();
  AddImages(db);
  const TwoViewGeometry geometry{PairKind::kCalibrated,
                                 {{1, 2}, {3, 4}},
                                 Matrix3{1, 2, 3},
                                 Matrix3{4},
                                 {},
                                 RelativePose{.translation = {0, 0, 1}}};
  RunSqlWithGeometryParameters(
      db,
      R"(INSERT INTO two_view_geometries (pair_id, rows, data, config, F, E, H, qvec, tvec, cols)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 2))",
      kPair, geometry);
  constexpr GeometryOwner kOwner = GeometryOwner::kOtherProgram;
  EXPECT_EQ(db.QueryInteger("SELECT pair_id FROM two_view_geometries WHERE H IS NULL"), 2147483649);
  PublishSelectedInliers(db, kPair, kOwner, Matches{{3, 4}});
  EXPECT_EQ(ReadPublishedGeometry(db, kPair).inliers, Matches({{3, 4}}));
  EXPECT_EQ(ReadPublishedGeometry(db, kPair).essential, geometry.essential);
  EXPECT_EQ(ReadVerifiedGeometry(db, kPair), geometry);
  PublishNoInliers(db, kPair, kOwner);
  EXPECT_TRUE(ReadPairs(db)[kPair].IsWithheld());
  EXPECT_TRUE(ReadPairs(db)[kPair].HasForeignGeometry());
  EXPECT_EQ(ReadVerifiedGeometry(db, kPair), geometry);
  PublishAllInliers(db, kPair, kOwner);
  EXPECT_EQ(ReadPublishedGeometry(db, kPair), geometry);
  EXPECT_EQ(db.QueryInteger("SELECT count(*) FROM tiepoint_verified"), 0);
}

TEST_F(DatabaseTest, AnEditedCameraBelongsToTheUser) {
  Connection db = Open();
  AddImages(db);
  EXPECT_FALSE(ReadCameras(db)[1].is_from_other_program);
  db.Execute("UPDATE cameras SET prior_focal_length = 0");
  EXPECT_TRUE(ReadCameras(db)[1].is_from_other_program);
}

TEST_F(DatabaseTest, OtherFilesAreRefusedUntouched) {
  EXPECT_THAT(ErrorOf([&] { Open(DatabaseAccess::kReadWrite); }),
              HasSubstr("scene.db: no such database"));
  EXPECT_FALSE(std::filesystem::exists(path_));

  const auto expect_refusal = [&](const char* cause) {
    const std::string before = ReadFile(path_);
    EXPECT_THAT(ErrorOf([&] { Open(); }), HasSubstr(cause));
    EXPECT_TRUE(ReadFile(path_) == before);
    std::filesystem::remove(path_);
  };
  folder_.Write("scene.db", "These are somebody's notes, and they are not to be overwritten.");
  expect_refusal("not a database");
  Connection(path_, Connection::Mode::kCreate).Execute("CREATE TABLE accounts (id)");
  expect_refusal("not a database of Tiepoint, or of COLMAP");
  Open().Execute("UPDATE tiepoint_meta SET value = 99; COMMIT");
  expect_refusal("version 99");
}

TEST_F(DatabaseTest, ASecondWriterIsTurnedAway) {
  const Connection first = Open();
  EXPECT_THAT(ErrorOf([&] { Open(); }), HasSubstr("in use"));
}

TEST_F(DatabaseTest, AFailedTaskStoresNothingAndReachesTheCaller) {
  Open().Execute("COMMIT");
  {
    StageTimeline timeline;
    DatabaseWriter writer(Open(), timeline);
    writer.Post([](Connection& db) {
      AddImages(db);
      db.Execute("INSERT INTO nowhere VALUES (1)");
    });
    EXPECT_THAT(ErrorOf([&] { writer.Call(&ReadImages); }), HasSubstr("nowhere"));
    EXPECT_THAT(ErrorOf([&] { writer.Finish(); }), HasSubstr("nowhere"));
  }
  Connection db = Open(DatabaseAccess::kRead);
  EXPECT_TRUE(ReadImages(db).empty());
}

// While this lives, the next flush of a database that is opened fails. Later ones succeed, as they
// do after the system has reported a lost write once.
class OneFailingFlush {
 public:
  OneFailingFlush() : vfs_(*sqlite3_vfs_find(nullptr)) {
    real_vfs = sqlite3_vfs_find(nullptr);
    has_failed = false;
    vfs_.zName = "one-failing-flush";
    vfs_.xOpen = Open;
    sqlite3_vfs_register(&vfs_, /*makeDflt=*/1);
  }
  ~OneFailingFlush() {
    sqlite3_vfs_unregister(&vfs_);
    sqlite3_vfs_register(real_vfs, /*makeDflt=*/1);
  }
  OneFailingFlush(const OneFailingFlush&) = delete;
  OneFailingFlush& operator=(const OneFailingFlush&) = delete;

 private:
  static int Open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags,
                  int* out_flags) {
    const int status = real_vfs->xOpen(real_vfs, name, file, flags, out_flags);
    if (status != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return status;
    methods = *file->pMethods;
    methods.xSync = [](sqlite3_file*, int) {
      return has_failed.exchange(true) ? SQLITE_OK : SQLITE_IOERR_FSYNC;
    };
    file->pMethods = &methods;
    return status;
  }

  static inline sqlite3_vfs* real_vfs = nullptr;
  static inline sqlite3_io_methods methods;
  static inline std::atomic<bool> has_failed;
  sqlite3_vfs vfs_;
};

TEST_F(DatabaseTest, AFlushThatFailsInTheBackgroundKeepsTheTransactionFromCommitting) {
  Open().Execute("COMMIT");
  {
    const OneFailingFlush failing;
    StageTimeline timeline;
    DatabaseWriter writer(Open(), timeline);
    writer.Post([](Connection& db) {
      AddImages(db);
      // This is long enough for a flush to be due, and too short for a commit.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    });
    EXPECT_THAT(ErrorOf([&] { writer.Finish(); }), HasSubstr("scene.db"));
  }
  Connection db = Open(DatabaseAccess::kRead);
  EXPECT_TRUE(ReadImages(db).empty());
}

}  // namespace
}  // namespace tiepoint::test
