#include "pipeline/pairs/appearance.h"

#include <unordered_map>

#include "store/result_status.h"

namespace tiepoint {

AppearanceIndex::AppearanceIndex(std::span<const ImageId> ids, CodebookReuseOptions options,
                                 Store& store, Runtime& runtime)
    : image_ids_(ids), store_(store), runtime_(runtime) {
  std::vector<Hash> features_hashes;
  for (const ImageId id : ids) {
    const ImageRecord& image = store.catalog().images.at(id);
    if (training_images_.size() == kMaxCodebookTrainingImages) break;
    if (!image.feature_type || image.feature_count == 0) continue;
    training_images_.push_back(id);
    features_hashes.push_back(store.FeaturesHashOf(id));
  }
  codebook_ = {HashOf(features_hashes), options.extraction_recipe, ids.size(), {}};

  std::optional<StoredCodebook> stored = store.EarlierCodebook();
  if (!stored || stored->data.size() != sizeof(Codebook)) return;
  const ResultStatus status = JudgeResult(Provenance{.inputs = stored->training_features_hash},
                                          {.inputs = codebook_.training_features_hash});
  const bool still_serves = !options.retrains_if_images_change && ids.size() < 2 * stored->images &&
                            stored->extraction_recipe == options.extraction_recipe;
  if (status == ResultStatus::kCurrent || still_serves) codebook_ = std::move(*stored);
}

std::vector<SimilarImageRanking> AppearanceIndex::FindSimilarImages(
    const SimilarImageQuery& query) {
  if (signatures_.empty()) LoadSignatures();
  const DeviceMemoryShare& device = runtime_.Devices().front();
  SimilarImageSearchSettings search{
      .device = device.device, .threads = runtime_.threads(), .stop = runtime_.stop()};
  try {
    const gpu::MemoryBudget::Scope scope(device.budget);
    return tiepoint::FindSimilarImages(signatures_, query, search);
  } catch (const DeviceMemoryError&) {
    search.device = {};
    return tiepoint::FindSimilarImages(signatures_, query, search);
  }
}

Codebook AppearanceIndex::TrainedCodebook() {
  Codebook codebook;
  if (codebook_.data.empty()) {
    std::vector<SiftDescriptor> samples;
    for (const ImageId id : training_images_) {
      std::ranges::copy(
          DescriptorsOfStrongestFeatures(*DescriptorsOf(id),
                                         kCodebookTrainingDescriptors / training_images_.size()),
          std::back_inserter(samples));
    }
    codebook = TrainCodebook(std::move(samples), runtime_.threads());
    const Blob bytes = std::as_bytes(std::span(&codebook, 1));
    codebook_.data.assign(bytes.begin(), bytes.end());
    store_.PutCodebook(codebook_);
  }
  std::memcpy(&codebook, codebook_.data.data(), sizeof codebook);
  return codebook;
}

void AppearanceIndex::LoadSignatures() {
  const SignatureEncoder encoder(TrainedCodebook());
  const Hash codebook = HashOf(codebook_.data);
  std::unordered_map<ImageId, std::size_t> lacking;
  std::vector<Hash> inputs(image_ids_.size());
  for (std::size_t i = 0; i < image_ids_.size(); ++i) {
    lacking.emplace(image_ids_[i], i);
    inputs[i] = HashOf(codebook, store_.FeaturesHashOf(image_ids_[i]));
  }
  signatures_.resize(image_ids_.size());
  const auto take = [&](ImageId id, Hash its_inputs, Blob bits) {
    const auto found = lacking.find(id);
    if (found == lacking.end() || its_inputs != inputs[found->second]) return;
    if (bits.size() != sizeof(ImageSignature)) return;
    std::memcpy(&signatures_[found->second], bits.data(), bits.size());
    lacking.erase(found);
  };
  store_.ForEachEarlierImageSignature(take);

  // The images that were stored last come first, as they are the likeliest to be in the cache
  // still.
  std::vector<std::pair<ImageId, std::size_t>> to_encode(lacking.begin(), lacking.end());
  std::ranges::sort(to_encode, std::greater());
  runtime_.progress().Begin("index", to_encode.size(), "images");
  ParallelFor(to_encode.size(), runtime_.threads(), [&](std::size_t next) {
    const auto [id, index] = to_encode[next];
    signatures_[index] = encoder.Encode(*DescriptorsOf(id), inputs[index]);
    store_.PutImageSignature(id, inputs[index], AsBlob(signatures_[index]));
    runtime_.progress().Step();
  });
}

std::shared_ptr<const Descriptors> AppearanceIndex::DescriptorsOf(ImageId id) const {
  return store_.catalog().images.at(id).feature_type ? store_.features().DescriptorsOf(id)
                                                     : std::make_shared<const Descriptors>();
}

}  // namespace tiepoint
