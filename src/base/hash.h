#pragma once

#include <bit>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>

namespace tiepoint {

using Hash = std::uint64_t;

// Hashes are stored in databases. So a change to these two functions needs a migration, as does one
// to the types, the order or the bytes of what a stored hash is made from.
static_assert(std::endian::native == std::endian::little);

// XXH3.
Hash HashBytes(std::span<const std::byte> bytes, Hash seed);

// Hashes numbers and contiguous ranges of plain values, in order.
template <class... Parts>
Hash HashOf(const Parts&... parts) {
  Hash hash = 0;
  const auto add = [&hash]<class Part>(const Part& part) {
    if constexpr (std::ranges::contiguous_range<Part>) {
      hash = HashBytes(std::as_bytes(std::span(part)), hash);
    } else {
      static_assert(std::is_arithmetic_v<Part> || std::is_enum_v<Part>);
      hash = HashBytes(std::as_bytes(std::span(&part, 1)), hash);
    }
  };
  (add(parts), ...);
  return hash;
}

}  // namespace tiepoint
