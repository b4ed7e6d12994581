#pragma once

#include <optional>
#include <span>

#include "database/plan.h"
#include "pairing/codebook.h"
#include "pipeline/job/job.h"

namespace tiepoint {

// Finds the images that look alike. The codebook and the signatures are made when first needed, and
// stored.
class Appearance {
 public:
  // `ids` are in the order of their features' identities, and must outlive it.
  Appearance(Job& job, std::span<const ImageId> ids);

  // Stands for the codebook, without the work of training it.
  Hash codebook_hash() const { return codebook_.sample_hash; }

  std::vector<Ranking> FindSimilar(const SimilarQuery& query);

 private:
  Codebook TrainedCodebook();
  void LoadSignatures();
  std::shared_ptr<const Descriptors> DescriptorsOf(ImageId id) const;

  Job& job_;
  std::span<const ImageId> ids_;
  std::vector<ImageId> sample_;
  StoredCodebook codebook_;  // Without data until it is trained.
  std::vector<Signature> signatures_;
};

}  // namespace tiepoint
