#pragma once

// Sums up an image's features in a signature, by which similar images are found.
//
// The method is VLAD (Jégou, Douze, Schmid and Pérez, "Aggregating local descriptors into a compact
// image representation", 2010), cut to signs. Each feature goes to the nearest of 512 visual words,
// and its residual is its difference from that word. A word's residuals are summed, and the sum is
// projected on the 32 principal axes of all residuals. The signature keeps the projections' signs.
// All but the axes are found in integers, so a signature is the same on every machine.

#include <memory>
#include <span>
#include <vector>

#include "base/hash.h"
#include "matching/matcher.h"
#include "pairing/similar.h"

namespace tiepoint {

// The number of principal axes, each of which gives one bit of a signature for each word.
constexpr int kResidualPcaAxisCount = 32;
// A codebook is trained on at most this many images.
constexpr std::size_t kMaxCodebookTrainingImages = 128;
// The number of descriptors that are enough to train a codebook.
constexpr std::size_t kCodebookTrainingDescriptors = 64 * std::size_t{kVisualWordCount};

// A descriptor of any feature type, brought to the form of SIFT's: 128 unsigned bytes with a length
// of about 512.
using CodebookDescriptor = SiftDescriptor;
constexpr int kCodebookDescriptorElements = std::tuple_size_v<CodebookDescriptor>;

// The visual words and principal axes from which signatures are made. A database holds its bytes.
struct Codebook {
  // The centres of the words' clusters. Those for which there were too few samples are all zero.
  std::array<CodebookDescriptor, kVisualWordCount> visual_word_centres;
  // residual_pca_axes[i][a] is element i of principal axis a, times 127.
  std::array<std::array<std::int8_t, kResidualPcaAxisCount>, kCodebookDescriptorElements>
      residual_pca_axes;
};

// Returns the descriptors that an image's signature is made from. They are those of its strongest
// features, which are the likeliest to be found again, thinned evenly to at most `max_count`.
std::vector<CodebookDescriptor> DescriptorsOfStrongestFeatures(
    const Descriptors& descriptors, std::size_t max_count = kCodebookTrainingDescriptors);

// Finds the words by k-means, and then the axes. The order of the samples does not matter.
Codebook TrainCodebook(std::vector<CodebookDescriptor> samples, int threads);

// Makes the signatures of images with one codebook. Several threads may share an encoder.
class SignatureEncoder {
 public:
  explicit SignatureEncoder(const Codebook& codebook);

  // Returns an image's signature. Words that get none of its features take random bits from `seed`,
  // because all images with few features would otherwise look alike.
  ImageSignature Encode(const Descriptors& descriptors, Hash seed) const;

 private:
  Codebook codebook_;
  Descriptors visual_words_;
  std::unique_ptr<Matcher> matcher_;
};

}  // namespace tiepoint
