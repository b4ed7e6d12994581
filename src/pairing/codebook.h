#pragma once

// VLAD (Jégou and others, 2010), cut to signs. Each feature goes to the nearest of 512 words; a
// word's residuals are summed and projected on their 32 principal axes. All but the axes are found
// in integers, so a signature is the same on every machine.

#include <memory>
#include <span>
#include <vector>

#include "base/hash.h"
#include "matching/matcher.h"
#include "pairing/similar.h"

namespace tiepoint {

constexpr int kCodebookAxes = 32;
constexpr std::size_t kCodebookSamples = 64 * std::size_t{kSignatureWords};

struct Codebook {
  std::array<SiftDescriptor, kSignatureWords> centres;  // All zero if there were too few samples.
  std::array<std::array<std::int8_t, kCodebookAxes>, kSiftSize> axes;
};

// What a signature is made from: the strongest features, which are the likeliest to be found again.
// With `most`, an even sample of those.
std::vector<SiftDescriptor> LeadingDescriptors(const Descriptors& descriptors,
                                               std::size_t most = kCodebookSamples);

// The order of the samples does not matter.
Codebook TrainCodebook(std::vector<SiftDescriptor> samples, int threads);

// Several threads may share one.
class SignatureEncoder {
 public:
  explicit SignatureEncoder(const Codebook& codebook);

  // Words that get no feature take their bits from `seed`, or all poor images would look alike.
  Signature Encode(const Descriptors& descriptors, Hash seed) const;

 private:
  Codebook codebook_;
  Descriptors words_;
  std::unique_ptr<Matcher> matcher_;
};

}  // namespace tiepoint
