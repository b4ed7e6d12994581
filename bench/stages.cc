// Times extraction, matching and retrieval alone, from host memory to host memory.
//
// usage: tiepoint-bench PHOTOS [--benchmark_filter=cuda ...]
// PHOTOS is a folder of overlapping photos of at least 1920x1080.

#include <benchmark/benchmark.h>

#include <iostream>
#include <random>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/workers.h"
#include "features/extractor.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/verification/make_guide.h"
#include "geometry/verification/verify.h"
#include "gpu/devices.h"
#include "gpu/opencl.h"
#include "image/photo.h"
#include "image/photo_folder.h"
#include "matching/matcher.h"
#include "pairing/similar.h"

namespace tiepoint {
namespace {

constexpr Device kCpu{Backend::kCpu};
constexpr Device kGpu{Backend::kCuda};
constexpr Device kOpenCl{Backend::kOpenCl};
constexpr std::size_t kMaxPhotos = 30;
// A sustained benchmark keeps this many threads busy on the GPU, as a job does.
constexpr int kStreams = 3;
constexpr std::size_t kPairsPerBatch = 48;
constexpr std::size_t kBatches = 96;

enum class Crop : std::uint8_t { kNone, kTo1080p };
enum class Search : std::uint8_t { kPlain, kGuided };

// The decoded photos that all benchmarks work on.
class Workload {
 public:
  explicit Workload(const std::filesystem::path& folder) {
    for (const PhotoFile& file : ScanPhotoFolder(folder).photos) {
      if (photos_.size() == kMaxPhotos) break;
      photos_.push_back(DecodePhoto(ReadFile(folder / file.name)).pixels);
      if (photos_.back().width() < 1920 || photos_.back().height() < 1080) {
        Fail("{} is smaller than 1920x1080", file.name);
      }
    }
    if (photos_.size() < 2) Fail("{} holds fewer than two photos", folder.string());
  }

  std::size_t size() const { return photos_.size(); }

  // Returns a photo's pixels. The index wraps around.
  ImageView View(std::size_t index, Crop crop = Crop::kNone) const {
    ImageView view = photos_[index % size()].View();
    if (crop == Crop::kTo1080p) {
      view.width = 1920;
      view.height = 1080;
    }
    return view;
  }

 private:
  std::vector<GreyImage> photos_;
};

// Returns SIFT's options with a peak threshold so low that every photo gives that many features.
FeatureOptions CappedSift(int features, int first_octave) {
  return {.max_features = features,
          .octaves = 12,  // This searches every octave that the image has.
          .first_octave = first_octave,
          .peak_threshold = 0.005};
}

FeatureOptions CappedSurf(int features) {
  return {.features = FeatureType::kSurf, .max_features = features};
}

// Adds the counter "each", which is the time for one item, such as an image or a pair.
void ReportPerItem(benchmark::State& state, std::size_t items_per_iteration) {
  state.counters["each"] = {
      static_cast<double>(items_per_iteration),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

// Times extraction with that many extractors side by side, each on a thread of its own.
void Extract(benchmark::State& state, const Workload& workload, Device device, int streams,
             const FeatureOptions& options, Crop crop) {
  const std::size_t per_stream = device.backend == Backend::kCpu ? 2 : 60;
  const int threads = device.backend == Backend::kCpu ? 1 : Max(1, AvailableCores() / kStreams);
  std::vector<std::unique_ptr<Extractor>> extractors;
  std::vector<Features> features(streams);
  for (int i = 0; i < streams; ++i) {
    extractors.push_back(MakeExtractor(options, device, threads));
    extractors.back()->Extract(workload.View(0, crop), features[i]);
  }
  while (state.KeepRunning()) {
    ParallelFor(streams, streams, [&](std::size_t stream) {
      for (std::size_t i = 0; i < per_stream; ++i) {
        extractors[stream]->Extract(workload.View(i + stream, crop), features[stream]);
      }
    });
  }
  ReportPerItem(state, per_stream * streams);
  state.counters["features"] = static_cast<double>(features[0].keypoints.size());
}

// A matcher that holds the features of the workload's first photos, and a job for each pair of
// them.
class LoadedPairs {
 public:
  LoadedPairs(const Workload& workload, std::size_t photos, const FeatureOptions& features,
              Device device, const MatchOptions& options,
              SearchKernel search_kernel = SearchKernel::kFastest)
      : matcher(MakeMatcher(options, device, 1, BestInstructionSet(), search_kernel)),
        features_(photos) {
    const ImageView view = workload.View(0);
    camera_ = IdealCamera(CameraModel::kPinhole, view.width, view.height, view.width);
    const auto extractor = MakeExtractor(features, device, AvailableCores());
    for (std::size_t i = 0; i < photos; ++i) {
      extractor->Extract(workload.View(i), features_[i]);
      sets_.push_back(matcher->Load(features_[i].descriptors));
      matcher->SetGuidedMatchingKeypoints(
          *sets_.back(), GuidedMatchingKeypointsOf({&camera_, features_[i].keypoints}));
      for (std::size_t j = 0; j < i; ++j) {
        jobs.push_back({sets_[j].get(), sets_[i].get()});
        pairs_.emplace_back(j, i);
      }
    }
  }

  // Keeps the pairs that verify, each guided by its own fundamental matrix.
  void AddGuides() {
    const std::vector<Matches> matches = matcher->Match(jobs);
    guides_.resize(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const View first{&camera_, features_[pairs_[i].first].keypoints, 1, true};
      const View second{&camera_, features_[pairs_[i].second].keypoints, 1, true};
      const TwoViewModels models = VerifyPair(first, second, matches[i], {}).models;
      if (!models.fundamental) continue;
      guides_[i] = MakeGuide(models, {});
      jobs[i].guide = &guides_[i];
    }
    std::erase_if(jobs, [](const LoadedImagePair& job) { return job.guide == nullptr; });
  }

  std::unique_ptr<Matcher> matcher;
  std::vector<LoadedImagePair> jobs;

 private:
  std::vector<Features> features_;
  std::vector<std::unique_ptr<LoadedImage>> sets_;
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<Guide> guides_;
  Camera camera_;
};

// Times the GPU's sustained matching, in batches of pairs from several threads.
void MatchBatches(benchmark::State& state, const Workload& workload, Device device,
                  const FeatureOptions& features, Search search, SearchKernel search_kernel) {
  LoadedPairs pairs(workload, workload.size(), features, device, {}, search_kernel);
  if (search == Search::kGuided) pairs.AddGuides();
  std::atomic<std::size_t> matches = 0;
  const auto run = [&] {
    matches = 0;
    ParallelFor(kBatches, kStreams, [&](std::size_t batch) {
      std::vector<LoadedImagePair> jobs(kPairsPerBatch);
      for (std::size_t i = 0; i < kPairsPerBatch; ++i) {
        jobs[i] = pairs.jobs.at((batch * kPairsPerBatch + i) % pairs.jobs.size());
      }
      for (const Matches& found : pairs.matcher->Match(jobs)) matches += found.size();
    });
  };
  run();
  while (state.KeepRunning()) run();
  ReportPerItem(state, kBatches * kPairsPerBatch);
  state.counters["matches"] = static_cast<double>(matches) / (kBatches * kPairsPerBatch);
}

// Times the matching of a single pair whose features are already on the device.
void MatchOnePair(benchmark::State& state, const Workload& workload, Device device,
                  const FeatureOptions& features, const MatchOptions& options) {
  const LoadedPairs pair(workload, 2, features, device, options);
  state.counters["matches"] = static_cast<double>(pair.matcher->Match(pair.jobs)[0].size());
  while (state.KeepRunning()) benchmark::DoNotOptimize(pair.matcher->Match(pair.jobs));
  ReportPerItem(state, 1);
}

// Times retrieval, which compares the signatures of all pairs of that many images.
void SearchSignatures(benchmark::State& state, const Workload& /*workload*/, Device device,
                      std::size_t images) {
  std::vector<ImageSignature> signatures(images);
  std::mt19937 random;
  for (ImageSignature& signature : signatures) std::ranges::generate(signature, std::ref(random));
  const SimilarImageQuery query(images, 10);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(FindSimilarImages(signatures, query, {device}));
  ReportPerItem(state, images * images);
}

template <class... Args>
void Register(const char* name, void (*function)(benchmark::State&, const Workload&, Args...),
              const Workload& workload, std::type_identity_t<Args>... args) {
  benchmark::RegisterBenchmark(name, function, std::cref(workload), args...)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

void RunAll(const Workload& workload) {
  const FeatureOptions sift = CappedSift(8192, -1);
  const FeatureOptions surf = CappedSurf(8192);
  Register("cpu/sift/full", Extract, workload, kCpu, 1, sift, Crop::kNone);
  Register("cpu/surf/full", Extract, workload, kCpu, 1, surf, Crop::kNone);
  Register("cpu/match/one_way", MatchOnePair, workload, kCpu, sift, {.cross_check = false});
  Register("cpu/match/surf_one_way", MatchOnePair, workload, kCpu, surf, {.cross_check = false});
  Register("cpu/similar", SearchSignatures, workload, kCpu, 2048);
  if (!gpu::ListCudaDevices().devices.empty()) {
    Register("cuda/sift/full/sustained", Extract, workload, kGpu, kStreams, sift, Crop::kNone);
    Register("cuda/sift/full/single", Extract, workload, kGpu, 1, sift, Crop::kNone);
    Register("cuda/sift/1080p/sustained", Extract, workload, kGpu, kStreams, CappedSift(2000, 0),
             Crop::kTo1080p);
    Register("cuda/sift/1080p/single", Extract, workload, kGpu, 1, CappedSift(2000, 0),
             Crop::kTo1080p);
    Register("cuda/surf/full/sustained", Extract, workload, kGpu, kStreams, surf, Crop::kNone);
    Register("cuda/surf/1080p/sustained", Extract, workload, kGpu, kStreams, CappedSurf(2000),
             Crop::kTo1080p);
    Register("cuda/surf/1080p/single", Extract, workload, kGpu, 1, CappedSurf(2000),
             Crop::kTo1080p);
    using enum SearchKernel;
    Register("cuda/match/batches", MatchBatches, workload, kGpu, sift, Search::kPlain, kFastest);
    Register("cuda/match/surf_batches", MatchBatches, workload, kGpu, surf, Search::kPlain,
             kFastest);
    Register("cuda/match/guided", MatchBatches, workload, kGpu, sift, Search::kGuided, kFastest);
    Register("cuda/match/dp4a_batches", MatchBatches, workload, kGpu, sift, Search::kPlain,
             kFallback);
    Register("cuda/match/one_small_pair", MatchOnePair, workload, kGpu, CappedSift(2000, -1), {});
    Register("cuda/similar", SearchSignatures, workload, kGpu, 65536);
  }
  if (!opencl::ListOpenClDevices().devices.empty()) {
    Register("opencl/sift/full/sustained", Extract, workload, kOpenCl, kStreams, sift, Crop::kNone);
    Register("opencl/sift/full/single", Extract, workload, kOpenCl, 1, sift, Crop::kNone);
    Register("opencl/surf/full/sustained", Extract, workload, kOpenCl, kStreams, surf, Crop::kNone);
    using enum SearchKernel;
    Register("opencl/match/batches", MatchBatches, workload, kOpenCl, sift, Search::kPlain,
             kFastest);
    Register("opencl/match/surf_batches", MatchBatches, workload, kOpenCl, surf, Search::kPlain,
             kFastest);
    Register("opencl/match/guided", MatchBatches, workload, kOpenCl, sift, Search::kGuided,
             kFastest);
    Register("opencl/match/unpacked_batches", MatchBatches, workload, kOpenCl, sift, Search::kPlain,
             kFallback);
    Register("opencl/match/one_pair", MatchOnePair, workload, kOpenCl, sift, {});
    Register("opencl/match/one_surf_pair", MatchOnePair, workload, kOpenCl, surf, {});
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace tiepoint

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: tiepoint-bench PHOTOS [--benchmark_filter=PATTERN]\n";
    return 2;
  }
  try {
    tiepoint::RunAll(tiepoint::Workload(argv[1]));
  } catch (const std::exception& error) {
    std::cerr << "tiepoint-bench: error: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
