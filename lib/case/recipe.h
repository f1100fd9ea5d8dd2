#pragma once

#include <cstdint>
#include <string_view>

namespace ctc {

// Output number `index`, from 0, of the SplitMix64 generator with this seed.
[[nodiscard]] inline std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

// Unlike std::hash, the same on every platform.
[[nodiscard]] std::uint64_t stable_hash(std::string_view text);

// Element `index` of a "normal" recipe. Stored cases depend on these very bits, so it can never
// change. It sums twelve uniform integers, because log and cos differ between platforms.
[[nodiscard]] double recipe_normal(std::uint64_t seed, std::uint64_t index);

}  // namespace ctc
