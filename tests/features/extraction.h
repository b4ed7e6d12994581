#pragma once

#include <cmath>
#include <numeric>

#include "support/environment.h"
#include "support/images.h"

namespace tiepoint::test {

// The back end's feature type overrides that of the options.
Features ExtractWith(const BackEnd& back_end, const ImageView& image, FeatureOptions options,
                     int threads = 2);

template <class A, class B>
double Cosine(const A& a, const B& b) {
  const auto dot = [](const auto& x, const auto& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

// The share of `features` with one in `others` within 0.1 px whose descriptor's cosine is over
// 0.99.
double ShareWithTwin(const Features& features, const Features& others);

class ExtractionTest : public BackEndTest {
 protected:
  static Features Extract(const GreyImage& image, const FeatureOptions& options = {}) {
    return ExtractWith(GetParam(), image.View(), options);
  }

  static void ExpectPlainTwins(const GreyImage& image, const FeatureOptions& options);
};

std::vector<BackEnd> BackEndsThatExtract(std::initializer_list<FeatureType> types);

}  // namespace tiepoint::test
