#pragma once

#include <cstddef>

namespace tiepoint::test {

// Calls of operator new so far, on all threads.
std::size_t AllocationCount();

}  // namespace tiepoint::test
