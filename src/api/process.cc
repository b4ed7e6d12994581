// What belongs to the library as a whole.

#include <omp.h>
#include <pthread.h>

#include "tiepoint/tiepoint.h"

namespace tiepoint {
namespace {

// A forked child has none of OpenMP's idle threads, and would wait for them for ever.
[[gnu::constructor]] void PrepareForForks() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

}  // namespace

std::string_view Version() { return TIEPOINT_VERSION; }

}  // namespace tiepoint
