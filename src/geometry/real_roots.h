#pragma once

// The real roots of a polynomial: a Sturm chain isolates each, and Newton's method polishes it.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "geometry/models.h"

namespace tiepoint {

// Coefficients run from the constant term upwards.
template <std::size_t kSize>
using Polynomial = std::array<double, kSize>;

template <std::size_t kSize>
double ValueAt(const Polynomial<kSize>& polynomial, double x) {
  double value = 0;
  for (std::size_t i = kSize; i-- > 0;) value = value * x + polynomial[i];
  return value;
}

template <int kDegree>
class RootFinder {
 public:
  explicit RootFinder(const Polynomial<kDegree + 1>& polynomial) {
    for (int i = 0; i <= kDegree; ++i) monic_[i] = polynomial[i] / polynomial[kDegree];
    for (int i = 0; i < kDegree; ++i) derivative_[i] = (i + 1) * monic_[i + 1];
    BuildChain();
  }

  // None if the polynomial is degenerate. A repeated root may be missed.
  Solutions<double, kDegree> Roots() const {
    double bound = 0;
    for (int i = 0; i < kDegree; ++i) bound = std::max(bound, std::abs(monic_[i]));
    bound += 1;
    Solutions<double, kDegree> roots;
    if (std::isfinite(bound) && std::isfinite(last_[0])) {
      Isolate({-bound, SignChanges(-bound)}, {bound, SignChanges(bound)}, 0, roots);
    }
    return roots;
  }

 private:
  struct End {
    double x;
    int changes;
  };

  // Member i of the chain is (slope x + offset) times member i + 1, less scale times member i + 2.
  struct Link {
    double slope;
    double offset;
    double scale;
  };

  void BuildChain() {
    Polynomial<kDegree + 1> upper = monic_;
    Polynomial<kDegree + 1> lower{};
    std::ranges::copy(derivative_, lower.begin());
    for (int degree = kDegree; degree >= 2; --degree) {
      const double slope = upper[degree] / lower[degree - 1];
      const double offset = (upper[degree - 1] - slope * lower[degree - 2]) / lower[degree - 1];
      for (int i = 0; i <= degree - 2; ++i) {
        upper[i] = offset * lower[i] + (i > 0 ? slope * lower[i - 1] : 0) - upper[i];
      }
      const double scale = std::max(std::abs(upper[degree - 2]), 1e-300);
      for (int i = 0; i <= degree - 2; ++i) upper[i] /= scale;
      links_[kDegree - degree] = {slope, offset, scale};
      std::swap(upper, lower);
    }
    last_ = {lower[0], upper[0], upper[1]};
  }

  int SignChanges(double x) const {
    double lower = last_[0];
    double upper = last_[1] + last_[2] * x;
    int changes = (lower < 0) != (upper < 0) ? 1 : 0;
    for (int i = kDegree - 2; i >= 0; --i) {
      const Link& link = links_[i];
      lower = std::exchange(upper, (link.slope * x + link.offset) * upper - link.scale * lower);
      changes += (lower < 0) != (upper < 0) ? 1 : 0;
    }
    return changes;
  }

  // The bound can be huge while most roots are near 1, so wide intervals are split near zero.
  static double Split(double low, double high) {
    const double middle = (low + high) / 2;
    if (high - low < 4 || low * high < 0) return middle;
    return std::copysign(std::sqrt((1 + std::abs(low)) * (1 + std::abs(high))) - 1, middle);
  }

  void Isolate(End low, End high, int depth, Solutions<double, kDegree>& roots) const {
    constexpr int kMostDepth = 60;
    const int count = low.changes - high.changes;
    if (count <= 0) return;
    if (count == 1 || depth == kMostDepth) return roots.push_back(Polish(low.x, high.x));
    const double x = Split(low.x, high.x);
    // Rounding must not make the halves claim more roots than the whole.
    const End middle{x, std::clamp(SignChanges(x), high.changes, low.changes)};
    Isolate(low, middle, depth + 1, roots);
    Isolate(middle, high, depth + 1, roots);
  }

  // Newton's method, with a split of the interval whenever that would shrink it faster.
  double Polish(double low, double high) const {
    constexpr int kMostSteps = 80;
    const bool rising = ValueAt(monic_, high) >= 0;
    double x = Split(low, high);
    double last_move = high - low;
    for (int step = 0; step < kMostSteps; ++step) {
      const double value = ValueAt(monic_, x);
      ((value >= 0) == rising ? high : low) = x;
      double next = x - value / ValueAt(derivative_, x);
      if (std::abs(next - x) <= 1e-9 * std::abs(x)) return next;
      if (!(next > low && next < high && std::abs(next - x) < 0.6 * last_move)) {
        next = Split(low, high);
      }
      last_move = std::abs(next - x);
      x = next;
    }
    return x;
  }

  Polynomial<kDegree + 1> monic_;
  Polynomial<kDegree> derivative_;
  std::array<Link, kDegree - 1> links_;
  std::array<double, 3> last_;  // The constant member, and the linear one's two coefficients.
};

}  // namespace tiepoint
