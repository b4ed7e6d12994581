#include "pairing/codebook.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <random>

#include "base/feature_types.h"

namespace tiepoint {
namespace {

constexpr std::size_t kLeadingFeatures = 2048;
constexpr int kIterations = 6;
constexpr double kAxisScale = 127;

using Rows = std::vector<SiftDescriptor>;
using Sum = std::array<std::int32_t, kSiftSize>;

SiftDescriptor AsRow(const SiftDescriptor& descriptor) { return descriptor; }

// Its positive and its negative values, side by side, are a row like SIFT's.
SiftDescriptor AsRow(const SurfDescriptor& descriptor) {
  SiftDescriptor row;
  for (int i = 0; i < kSurfSize; ++i) {
    row[i] = std::clamp(2 * descriptor.values[i], 0, 255);
    row[kSurfSize + i] = std::clamp(-2 * descriptor.values[i], 0, 255);
  }
  return row;
}

std::unique_ptr<Matcher> NearestWordMatcher(int threads) {
  return MakeMatcher({.max_distance = 1.6, .ratio = 1, .cross_check = false}, {}, threads);
}

// The matcher ranks by products, so all words must be of one length.
Descriptors WordsOf(const Codebook& codebook) {
  Rows words(codebook.centres.begin(), codebook.centres.end());
  for (SiftDescriptor& word : words) {
    const int squares = std::inner_product(word.begin(), word.end(), word.begin(), 0);
    const double scale = kSiftNorm / std::sqrt(std::max(squares, 1));
    for (std::uint8_t& value : word) value = std::min(255L, std::lround(value * scale));
  }
  return words;
}

// From rows to words. A row that is as near to two words has none.
Matches Assign(Matcher& matcher, const Descriptors& rows, const Descriptors& words) {
  const std::unique_ptr<FeatureSet> first = matcher.Load(rows);
  const std::unique_ptr<FeatureSet> second = matcher.Load(words);
  const MatchJob job{first.get(), second.get()};
  return std::move(matcher.Match({&job, 1}).front());
}

struct Clusters {
  Clusters(const Rows& rows, const Matches& assignment) {
    for (const auto [row, word] : assignment) {
      ++counts[word];
      for (int i = 0; i < kSiftSize; ++i) sums[word][i] += rows[row][i];
    }
  }

  std::vector<Sum> sums = std::vector<Sum>(kSignatureWords);
  std::array<int, kSignatureWords> counts{};
};

void FindAxes(const Rows& rows, const Matches& assignment, Codebook& codebook) {
  // Sums of products of bytes are exact in doubles, in any order.
  Eigen::MatrixXd residuals(kSiftSize, assignment.size());
  Eigen::Index column = 0;
  for (const auto [row, word] : assignment) {
    for (int i = 0; i < kSiftSize; ++i)
      residuals(i, column) = rows[row][i] - codebook.centres[word][i];
    ++column;
  }
  Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(kSiftSize, kSiftSize);
  if (column > 0) scatter.selfadjointView<Eigen::Lower>().rankUpdate(residuals);
  const Eigen::MatrixXd axes =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(scatter).eigenvectors();
  for (int i = 0; i < kSiftSize; ++i) {
    for (int axis = 0; axis < kCodebookAxes; ++axis) {
      codebook.axes[i][axis] =
          static_cast<std::int8_t>(std::lround(kAxisScale * axes(i, kSiftSize - 1 - axis)));
    }
  }
}

std::uint32_t SignsOf(const Codebook& codebook, const Clusters& clusters, int word) {
  // Unsigned, so that a damaged codebook cannot make them overflow.
  std::array<std::uint32_t, kCodebookAxes> projected{};
  for (int i = 0; i < kSiftSize; ++i) {
    const std::uint32_t residual =
        clusters.sums[word][i] - clusters.counts[word] * codebook.centres[word][i];
    for (int axis = 0; axis < kCodebookAxes; ++axis)
      projected[axis] += residual * codebook.axes[i][axis];
  }
  std::uint32_t signs = 0;
  for (int axis = 0; axis < kCodebookAxes; ++axis) signs |= projected[axis] >> 31 << axis;
  return signs;
}

}  // namespace

Rows LeadingDescriptors(const Descriptors& descriptors, std::size_t most) {
  const std::size_t leading = std::min(CountOf(descriptors), kLeadingFeatures);
  Rows rows(std::min(leading, most));
  std::visit(
      [&](const auto& all) {
        for (std::size_t i = 0; i < rows.size(); ++i)
          rows[i] = AsRow(all[i * leading / rows.size()]);
      },
      descriptors);
  return rows;
}

Codebook TrainCodebook(Rows samples, int threads) {
  std::ranges::sort(samples);
  samples.erase(std::unique(samples.begin(), samples.end()), samples.end());
  Codebook codebook{};
  // A word with one member would leave it no residual.
  const std::size_t words = std::min(samples.size() / 8, codebook.centres.size());
  for (std::size_t word = 0; word < words; ++word)
    codebook.centres[word] = samples[word * samples.size() / words];
  const Descriptors held(std::move(samples));
  const Rows& rows = std::get<Rows>(held);
  const std::unique_ptr<Matcher> matcher = NearestWordMatcher(threads);
  Matches assignment;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    assignment = Assign(*matcher, held, WordsOf(codebook));
    const Clusters clusters(rows, assignment);
    for (int word = 0; word < kSignatureWords; ++word) {
      const int count = clusters.counts[word];
      for (int i = 0; count > 0 && i < kSiftSize; ++i)
        codebook.centres[word][i] = (clusters.sums[word][i] + count / 2) / count;
    }
  }
  FindAxes(rows, assignment, codebook);
  return codebook;
}

SignatureEncoder::SignatureEncoder(const Codebook& codebook)
    : codebook_(codebook), words_(WordsOf(codebook)), matcher_(NearestWordMatcher(1)) {}

Signature SignatureEncoder::Encode(const Descriptors& descriptors, Hash seed) const {
  const Descriptors rows = LeadingDescriptors(descriptors);
  const Clusters clusters(std::get<Rows>(rows), Assign(*matcher_, rows, words_));
  std::mt19937 noise(seed);
  Signature signature;
  Vectorized(BestInstructionSet(), [&] {
    for (int word = 0; word < kSignatureWords; ++word)
      signature[word] = clusters.counts[word] > 0 ? SignsOf(codebook_, clusters, word) : noise();
  });
  return signature;
}

}  // namespace tiepoint
