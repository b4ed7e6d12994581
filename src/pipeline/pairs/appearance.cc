#include "pipeline/pairs/appearance.h"

#include <unordered_map>

namespace tiepoint {
namespace {

constexpr std::size_t kSampledImages = 128;

}  // namespace

Appearance::Appearance(Job& job, std::span<const ImageId> ids) : job_(job), ids_(ids) {
  std::vector<Hash> identities;
  for (const ImageId id : ids) {
    const ImageRecord& image = job.scene.images.at(id);
    if (sample_.size() == kSampledImages) break;
    if (!image.feature_type || image.feature_count == 0) continue;
    sample_.push_back(id);
    identities.push_back(job.FeatureIdentity(id));
  }
  codebook_ = {HashOf(identities), job.recipes.extraction, ids.size(), {}};

  // A codebook stands while some photos come and go, or each would change all the others' pairs.
  std::optional<StoredCodebook> stored =
      job.reader.Call(&ReadCodebook, DatabaseWriter::Turn::kFirst);
  if (!stored || stored->data.size() != sizeof(Codebook)) return;
  if (stored->sample_hash == codebook_.sample_hash ||
      (!job.request.prune && ids.size() < 2 * stored->images &&
       stored->extraction_recipe == job.recipes.extraction)) {
    codebook_ = std::move(*stored);
  }
}

std::vector<Ranking> Appearance::FindSimilar(const SimilarQuery& query) {
  if (signatures_.empty()) LoadSignatures();
  const JobDevice& device = job_.devices().front();
  SimilarSearch search{.device = device.device, .threads = job_.threads, .stop = job_.request.stop};
  try {
    const gpu::MemoryBudget::Scope scope(device.budget);
    return tiepoint::FindSimilar(signatures_, query, search);
  } catch (const DeviceMemoryError&) {
    search.device = {};
    return tiepoint::FindSimilar(signatures_, query, search);
  }
}

Codebook Appearance::TrainedCodebook() {
  Codebook codebook;
  if (codebook_.data.empty()) {
    std::vector<SiftDescriptor> samples;
    for (const ImageId id : sample_) {
      std::ranges::copy(LeadingDescriptors(*DescriptorsOf(id), kCodebookSamples / sample_.size()),
                        std::back_inserter(samples));
    }
    codebook = TrainCodebook(std::move(samples), job_.threads);
    const Blob bytes = std::as_bytes(std::span(&codebook, 1));
    codebook_.data.assign(bytes.begin(), bytes.end());
    job_.writer.Post([stored = codebook_](Connection& db) { WriteCodebook(db, stored); });
  }
  std::memcpy(&codebook, codebook_.data.data(), sizeof codebook);
  return codebook;
}

void Appearance::LoadSignatures() {
  const SignatureEncoder encoder(TrainedCodebook());
  const Hash codebook = HashOf(codebook_.data);
  std::unordered_map<ImageId, std::size_t> lacking;
  std::vector<Hash> inputs(ids_.size());
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    lacking.emplace(ids_[i], i);
    inputs[i] = HashOf(codebook, job_.FeatureIdentity(ids_[i]));
  }
  signatures_.resize(ids_.size());
  const auto take = [&](ImageId id, Hash its_inputs, Blob bits) {
    const auto found = lacking.find(id);
    if (found == lacking.end() || its_inputs != inputs[found->second]) return;
    if (bits.size() != sizeof(Signature)) return;
    std::memcpy(&signatures_[found->second], bits.data(), bits.size());
    lacking.erase(found);
  };
  job_.reader.Call([&](Connection& db) { ForEachSignature(db, take); },
                   DatabaseWriter::Turn::kFirst);

  // The last to be stored are the likeliest to be in the cache still.
  std::vector<std::pair<ImageId, std::size_t>> due(lacking.begin(), lacking.end());
  std::ranges::sort(due, std::greater());
  job_.progress.Begin("index", due.size(), "images");
  ParallelFor(due.size(), job_.threads, [&](std::size_t next) {
    const ImageId id = due[next].first;
    const Hash its_inputs = inputs[due[next].second];
    const Signature& bits = signatures_[due[next].second] =
        encoder.Encode(*DescriptorsOf(id), its_inputs);
    job_.writer.Post([id, its_inputs,
                      bits](Connection& db) { WriteSignature(db, id, its_inputs, AsBlob(bits)); },
                     sizeof bits);
    job_.progress.Step();
  });
}

std::shared_ptr<const Descriptors> Appearance::DescriptorsOf(ImageId id) const {
  return job_.scene.images.at(id).feature_type ? job_.features.DescriptorsOf(id)
                                               : std::make_shared<const Descriptors>();
}

}  // namespace tiepoint
