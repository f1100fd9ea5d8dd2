#include "case/recipe.h"

namespace ctc {

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = split_mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

double recipe_normal(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t sum = 0;
  for (std::uint64_t word = 0; word < 3; ++word) {
    const std::uint64_t bits = split_mix(seed, 3 * index + word);
    for (unsigned shift = 0; shift < 64; shift += 16) sum += (bits >> shift) & 0xFFFFU;
  }
  return (static_cast<double>(sum) - 6 * 65535) / 65536;
}

}  // namespace ctc
