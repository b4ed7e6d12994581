#pragma once

namespace tiepoint::cli {

// Replaces this process with the real COLMAP, or throws.
[[noreturn]] void BecomeRealColmap(char** argv);

}  // namespace tiepoint::cli
