// A GPU with too little memory: imitated on any machine, and real where there is one.

#include <gmock/gmock.h>

#include "base/workers.h"
#include "pipeline/images/extractor_pool.h"
#include "pipeline/pairs/pair_matcher.h"
#include "support/images.h"
#include "support/scene_folder.h"
#include "tiepoint/error.h"

#if TIEPOINT_HAS_CUDA
#include "gpu/cuda.h"
#endif

namespace tiepoint::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Notices : Progress {
  void Notice(std::string_view message) override {
    const std::lock_guard lock(mutex);
    text += message;
  }

  std::mutex mutex;
  std::string text;
};

// Takes one unit of the room for as long as it lives.
class Claim {
 public:
  explicit Claim(std::atomic<int>& room) : room_(room) {
    if (--room >= 0) return;
    ++room;
    throw DeviceMemoryError("it is full");
  }
  ~Claim() { ++room_; }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

 private:
  std::atomic<int>& room_;
};

class SmallExtractor final : public Extractor {
 public:
  explicit SmallExtractor(std::atomic<int>& room) : claim_(room) {}

 private:
  void ExtractFromValidatedImage(const ImageView& image, const KeypointConstraints& constraints,
                                 Features& features) override {
    if (image.width > 200) throw DeviceMemoryError("it is too large");
    MakeExtractor({}, kCpu)->Extract(image, features, constraints);
  }

  Claim claim_;
};

class SmallMatcher final : public Matcher {
 public:
  explicit SmallMatcher(int sets) : room_(sets) {}

  std::unique_ptr<LoadedImage> Load(const Descriptors& descriptors) override {
    return std::make_unique<Set>(room_, matcher_->Load(descriptors));
  }

  void SetGuidedMatchingKeypoints(LoadedImage& set,
                                  std::span<const GuidedMatchingKeypoint> points) override {
    matcher_->SetGuidedMatchingKeypoints(*Inner(&set), points);
  }

  std::vector<Matches> Match(std::span<const LoadedImagePair> jobs) override {
    std::vector<LoadedImagePair> inner;
    for (const LoadedImagePair& job : jobs)
      inner.push_back({Inner(job.first), Inner(job.second), job.guide});
    return matcher_->Match(inner);
  }

 private:
  struct Set final : LoadedImage {
    Set(std::atomic<int>& room, std::unique_ptr<LoadedImage> its_inner)
        : claim(room), inner(std::move(its_inner)) {}

    Claim claim;
    std::unique_ptr<LoadedImage> inner;
  };

  static LoadedImage* Inner(const LoadedImage* set) {
    return dynamic_cast<const Set&>(*set).inner.get();
  }

  std::atomic<int> room_;
  std::unique_ptr<Matcher> matcher_ = MakeMatcher({}, kCpu);
};

Features OnCpu(const GreyImage& image) {
  Features features;
  MakeExtractor({}, kCpu)->Extract(image.View(), features);
  return features;
}

TEST(ScarceMemory, OnlyAnImageThatCannotFitIsExtractedOnTheCpu) {
  std::atomic<int> room = 1;
  Notices notices;
  ExtractorPool extractors(
      [&](bool on_cpu) {
        return on_cpu ? MakeExtractor({}, kCpu) : std::make_unique<SmallExtractor>(room);
      },
      3, notices);
  ParallelFor(6, 3, [&](std::size_t i) {
    const GreyImage image = RenderedImage(i == 3 ? 240 : 160, 120);
    EXPECT_TRUE(extractors.Extract(image.View(), {}, i == 3 ? "large" : "small") == OnCpu(image));
  });
  EXPECT_THAT(notices.text, HasSubstr("large is extracted on the CPU, because it is too large"));
  EXPECT_THAT(notices.text, Not(HasSubstr("small")));
}

TEST(ScarceMemory, MatchesAreTheSameInSmallerBatchesAndOnTheCpu) {
  std::vector<Features> features;
  std::vector<PairToMatch> pairs;
  std::vector<Matches> expected;
  for (ImageId id = 0; id < 4; ++id) {
    features.push_back(OnCpu(RenderedImage(200 + 8 * static_cast<int>(id), 150)));
    for (ImageId earlier = 0; earlier < id; ++earlier) {
      pairs.push_back({earlier, id});
      expected.push_back(MatchOnCpu(features[earlier], features[id]));
    }
  }
  for (const int sets : {4, 2, 1}) {
    Notices notices;
    PairMatcher matcher(
        {[&](bool on_cpu) {
           return on_cpu ? MakeMatcher({}, kCpu) : std::make_unique<SmallMatcher>(sets);
         },
         [&](ImageId id) { return std::make_shared<const Descriptors>(features[id].descriptors); },
         {}},
        {100'000, 100'000}, notices);
    ParallelFor(3, 3, [&](std::size_t) { EXPECT_EQ(matcher.Match(pairs), expected); });
    EXPECT_EQ(notices.text.find("fewer pairs at a time") != std::string::npos, sets < 4);
    EXPECT_EQ(notices.text.find("with the CPU") != std::string::npos, sets < 2);
  }
}

TEST(ScarceMemory, ABudgetHoldsForItsThreadUntilTheMemoryIsFreed) {
  using gpu::MemoryBudget;
  constexpr std::size_t kPage = 2 << 20;
  const MemoryBudget budget(3 * kPage);
  {
    const MemoryBudget::Scope scope(budget);
    MemoryBudget::ChargeToken held = MemoryBudget::ChargeCurrentBudget(2 * kPage);
    EXPECT_THAT(ErrorOf([] { MemoryBudget::ChargeCurrentBudget(kPage + 1); }),
                HasSubstr("6 MiB that --gpu-memory"));
    held.reset();
    EXPECT_NO_THROW(MemoryBudget::ChargeCurrentBudget(3 * kPage));
  }
  EXPECT_NO_THROW(MemoryBudget::ChargeCurrentBudget(4 * kPage));
}

class LimitsTest : public BackEndTest {
 protected:
  void SetUp() override {
    BackEndTest::SetUp();
    if (IsSkipped()) return;
    scene_.AddWalk(7);
    // SURF needs so little memory that no photo moves to the CPU, where its features may differ.
    request_ = scene_.RequestFor(
        Command::kRun, {{"features", "surf"}, {"pairs", "retrieval"}, {"neighbours", "2"}});
    request_.devices = {GetParam().device};
    RunQuietly(request_);
    request_.database = scene_ / "other.db";
  }

  void ExpectTheSameRows() const {
    RunQuietly(request_);
    EXPECT_EQ(DumpRows(request_.database), DumpRows(scene_.database()));
  }

  SceneFolder scene_;
  JobRequest request_;
};

TEST_P(LimitsTest, TooLittleMemoryForTwoImagesChangesNothing) {
  request_.memory_bytes = 1 << 20;
  ExpectTheSameRows();
}

TEST_P(LimitsTest, LittleMemoryOnTheDeviceChangesNothing) {
  request_.gpu_memory_bytes = 24 << 20;
  ExpectTheSameRows();
}

TEST_P(LimitsTest, TwoWorkersChangeNothing) {
  request_.devices.push_back(GetParam().device);
  ExpectTheSameRows();
}

INSTANTIATE_TEST_SUITE_P(, LimitsTest,
                         testing::Values(BackEnd{kCpu}, BackEnd{kOpenCl}, BackEnd{kGpu}), NameOf);

using SiftBudgetTest = BackEndTest;

TEST_P(SiftBudgetTest, AnImageBeyondTheBudgetIsRefusedAndSpoilsNoLaterOne) {
  const gpu::MemoryBudget budget(16 << 20);
  const gpu::MemoryBudget::Scope scope(budget);
  const auto extractor = MakeExtractor({.max_features = 100}, GetParam().device);
  const GreyImage small = RenderedImage(160, 120);
  Features before;
  extractor->Extract(small.View(), before);
  ASSERT_EQ(before.keypoints.size(), 100);
  Features after;
  EXPECT_THROW(extractor->Extract(RenderedImage(640, 480).View(), after), DeviceMemoryError);
  extractor->Extract(small.View(), after);
  EXPECT_TRUE(after == before);
}

INSTANTIATE_TEST_SUITE_P(, SiftBudgetTest, testing::Values(BackEnd{kOpenCl}), NameOf);

#if TIEPOINT_HAS_CUDA

using FullGpuTest = BackEndTest;

// Its name keeps other tests from running beside it; see CMakeLists.txt.
TEST_P(FullGpuTest, AJobLosesNoFeatures) {
  const SceneFolder scene;
  scene.AddWalk(6);
  JobRequest request = scene.RequestFor(
      Command::kRun, {{"first-octave", "-3"}, {"octaves", "6"}, {"max-features", "2000"}});
  request.devices = {GetParam().device};
  const DatabaseOverview roomy = RunQuietly(request).overview;
  for (const auto& [mebibytes, notice] :
       {std::pair(600, "one photo at a time"), {100, "on the CPU"}, {8, "with the CPU"}}) {
    std::size_t free = 0;
    std::size_t total = 0;
    gpu::ThrowIfCudaFailed(cudaMemGetInfo(&free, &total), "asking");
    gpu::DeviceBuffer<std::byte> hoard;
    hoard.Reserve(free - (std::size_t{1} << 20) * mebibytes);
    std::filesystem::remove(scene.database());
    Notices notices;
    const DatabaseOverview cramped = tiepoint::Run(request, notices).overview;
    EXPECT_THAT(notices.text, HasSubstr(notice));
    EXPECT_EQ(cramped.features, roomy.features);
    EXPECT_EQ(cramped.pairs_verified, roomy.pairs_verified);
  }
}

INSTANTIATE_TEST_SUITE_P(, FullGpuTest, testing::Values(BackEnd{kGpu}), NameOf);

#endif

}  // namespace
}  // namespace tiepoint::test
