#include "pairing/codebook.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <random>

#include "base/feature_types.h"

namespace tiepoint {
namespace {

// A signature is made from this many of an image's strongest features.
constexpr std::size_t kMaxFeaturesPerSignature = 2048;
constexpr int kKMeansIterations = 6;
// The elements of a unit axis are multiplied by this, and stored as signed bytes.
constexpr double kPcaAxisQuantizationScale = 127;
// A word with one sample would leave it no residual, so there are at least this many to each.
constexpr std::size_t kMinSamplesPerVisualWord = 8;

using CodebookDescriptors = std::vector<CodebookDescriptor>;
using DescriptorSum = std::array<std::int32_t, kCodebookDescriptorElements>;

// Returns whether ToCodebookDescriptor() can convert the descriptors of a feature type.
constexpr bool CanConvertToCodebookDescriptor(const FeatureTypeInfo& info) {
  const DescriptorLayout& layout = LayoutOf(info.type);
  if (layout.width == kLearnedSize) return info.descriptor_norm == kLearnedDescriptorNorm;
  const int growth = layout.element == ElementType::kInt8 ? 2 : 1;
  return growth * layout.width == kCodebookDescriptorElements &&
         growth * info.descriptor_norm == kSiftDescriptorNorm;
}
static_assert(std::ranges::all_of(kFeatureTypes, CanConvertToCodebookDescriptor));

// Unsigned elements are copied. Signed ones are doubled, and their positive and negative parts are
// set side by side. Only the first 64 of a learned descriptor are taken, which are a random
// projection of it with about SURF's length.
CodebookDescriptor ToCodebookDescriptor(ElementType element, std::span<const std::uint8_t> bytes) {
  CodebookDescriptor row;
  if (element == ElementType::kUint8) {
    std::copy_n(bytes.begin(), kCodebookDescriptorElements, row.begin());
    return row;
  }
  constexpr int kHalf = kCodebookDescriptorElements / 2;
  for (int i = 0; i < kHalf; ++i) {
    const int doubled = 2 * static_cast<std::int8_t>(bytes[i]);
    row[i] = std::clamp(doubled, 0, 255);
    row[kHalf + i] = std::clamp(-doubled, 0, 255);
  }
  return row;
}

// Returns a matcher that accepts every nearest neighbour but a tie.
std::unique_ptr<Matcher> NearestWordMatcher(int threads) {
  return MakeMatcher({.max_distance = 1.6, .ratio = 1, .cross_check = false}, {}, threads);
}

// Returns the centres scaled to one length, which the matcher needs since it ranks by dot products.
Descriptors NormalisedVisualWords(const Codebook& codebook) {
  CodebookDescriptors words(codebook.visual_word_centres.begin(),
                            codebook.visual_word_centres.end());
  for (CodebookDescriptor& word : words) {
    const int squares = std::inner_product(word.begin(), word.end(), word.begin(), 0);
    const double scale = kSiftDescriptorNorm / std::sqrt(std::max(squares, 1));
    for (std::uint8_t& value : word) value = std::min(255L, std::lround(value * scale));
  }
  return words;
}

// Matches each row to its nearest word. A row that is equally near to two words gets neither.
Matches AssignToWords(Matcher& matcher, const Descriptors& rows, const Descriptors& words) {
  const std::unique_ptr<LoadedImage> first = matcher.Load(rows);
  const std::unique_ptr<LoadedImage> second = matcher.Load(words);
  const LoadedImagePair pair{first.get(), second.get()};
  return std::move(matcher.Match({&pair, 1}).front());
}

// The sum and the number of the rows that each word was assigned.
struct VisualWordClusters {
  VisualWordClusters(const CodebookDescriptors& rows, const Matches& assignment) {
    for (const auto [row, word] : assignment) {
      ++counts[word];
      for (int i = 0; i < kCodebookDescriptorElements; ++i) sums[word][i] += rows[row][i];
    }
  }

  std::vector<DescriptorSum> sums = std::vector<DescriptorSum>(kVisualWordCount);
  std::array<int, kVisualWordCount> counts{};
};

// Sets the codebook's axes to the leading eigenvectors of the residuals' scatter matrix.
void FindResidualPcaAxes(const CodebookDescriptors& rows, const Matches& assignment,
                         Codebook& codebook) {
  // Sums of products of bytes are exact in doubles, in any order.
  Eigen::MatrixXd residuals(kCodebookDescriptorElements, assignment.size());
  Eigen::Index column = 0;
  for (const auto [row, word] : assignment) {
    for (int i = 0; i < kCodebookDescriptorElements; ++i)
      residuals(i, column) = rows[row][i] - codebook.visual_word_centres[word][i];
    ++column;
  }
  Eigen::MatrixXd scatter =
      Eigen::MatrixXd::Zero(kCodebookDescriptorElements, kCodebookDescriptorElements);
  if (column > 0) scatter.selfadjointView<Eigen::Lower>().rankUpdate(residuals);
  const Eigen::MatrixXd axes =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(scatter).eigenvectors();
  for (int i = 0; i < kCodebookDescriptorElements; ++i) {
    for (int axis = 0; axis < kResidualPcaAxisCount; ++axis) {
      codebook.residual_pca_axes[i][axis] = static_cast<std::int8_t>(
          std::lround(kPcaAxisQuantizationScale * axes(i, kCodebookDescriptorElements - 1 - axis)));
    }
  }
}

// Returns a word's bits of the signature. Bit a is set if its summed residual is negative on axis
// a.
std::uint32_t ResidualSignBits(const Codebook& codebook, const VisualWordClusters& clusters,
                               int word) {
  // The sums are unsigned, so that a damaged codebook cannot cause a signed overflow.
  std::array<std::uint32_t, kResidualPcaAxisCount> projected{};
  for (int i = 0; i < kCodebookDescriptorElements; ++i) {
    const std::uint32_t residual =
        clusters.sums[word][i] - clusters.counts[word] * codebook.visual_word_centres[word][i];
    for (int axis = 0; axis < kResidualPcaAxisCount; ++axis)
      projected[axis] += residual * codebook.residual_pca_axes[i][axis];
  }
  std::uint32_t signs = 0;
  for (int axis = 0; axis < kResidualPcaAxisCount; ++axis) signs |= projected[axis] >> 31 << axis;
  return signs;
}

}  // namespace

CodebookDescriptors DescriptorsOfStrongestFeatures(const Descriptors& descriptors,
                                                   std::size_t max_count) {
  const std::size_t leading = std::min(descriptors.size(), kMaxFeaturesPerSignature);
  const ElementType element = descriptors.layout().element;
  CodebookDescriptors rows(std::min(leading, max_count));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = ToCodebookDescriptor(element, descriptors.row(i * leading / rows.size()));
  }
  return rows;
}

Codebook TrainCodebook(CodebookDescriptors samples, int threads) {
  std::ranges::sort(samples);
  samples.erase(std::unique(samples.begin(), samples.end()), samples.end());
  Codebook codebook{};
  const std::size_t words =
      std::min(samples.size() / kMinSamplesPerVisualWord, codebook.visual_word_centres.size());
  for (std::size_t word = 0; word < words; ++word)
    codebook.visual_word_centres[word] = samples[word * samples.size() / words];
  const Descriptors sample_matrix(samples);
  const std::unique_ptr<Matcher> matcher = NearestWordMatcher(threads);
  Matches assignment;
  for (int iteration = 0; iteration < kKMeansIterations; ++iteration) {
    assignment = AssignToWords(*matcher, sample_matrix, NormalisedVisualWords(codebook));
    const VisualWordClusters clusters(samples, assignment);
    for (int word = 0; word < kVisualWordCount; ++word) {
      const int count = clusters.counts[word];
      for (int i = 0; count > 0 && i < kCodebookDescriptorElements; ++i)
        codebook.visual_word_centres[word][i] = (clusters.sums[word][i] + count / 2) / count;
    }
  }
  FindResidualPcaAxes(samples, assignment, codebook);
  return codebook;
}

SignatureEncoder::SignatureEncoder(const Codebook& codebook)
    : codebook_(codebook),
      visual_words_(NormalisedVisualWords(codebook)),
      matcher_(NearestWordMatcher(1)) {}

ImageSignature SignatureEncoder::Encode(const Descriptors& descriptors, Hash seed) const {
  const CodebookDescriptors rows = DescriptorsOfStrongestFeatures(descriptors);
  const VisualWordClusters clusters(rows,
                                    AssignToWords(*matcher_, Descriptors(rows), visual_words_));
  std::mt19937 noise(seed);
  ImageSignature signature;
  Vectorized(BestInstructionSet(), [&] {
    for (int word = 0; word < kVisualWordCount; ++word)
      signature[word] =
          clusters.counts[word] > 0 ? ResidualSignBits(codebook_, clusters, word) : noise();
  });
  return signature;
}

}  // namespace tiepoint
