#pragma once

// Prepares the model for the page's 3D view.
//
// The page may be shared, so it gets each piece in a frame of its own, which is centred on the
// piece and has no unit. A frame that the user gave is also turned, because the direction of up in
// an earth-centred frame would tell where on earth the photos were taken.

#include <vector>

#include "report/contents.h"

namespace tiepoint::report {

// Coordinates and directions are given as whole numbers of steps, to keep the page small.
constexpr int kViewStepsPerUnit = 2000;

// One piece, with z pointing up and with most of it within one unit of the origin.
struct PieceView {
  // Each of ReportPiece::images has nine numbers: its centre, and its camera's x and z axes.
  std::vector<int> poses;
  // Each point of the sample has three coordinates, and a colour with four bits each of red, green
  // and blue.
  std::vector<int> positions;
  std::vector<int> colours;
};

// Returns a view of each piece. Together they have an even sample of at most `max_points` points.
std::vector<PieceView> MakePieceViews(const ReportContents& contents, std::size_t max_points);

}  // namespace tiepoint::report
