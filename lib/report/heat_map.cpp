#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "report/bug_card.h"

namespace ctc {
namespace {

// Errors above the bound get a shade for each factor of ten below the largest.
constexpr int kShades = 4;

std::string shade_of(double error, bool is_outside, double largest) {
  if (std::isnan(error)) return "unjudged";
  if (std::isinf(error)) return "non-finite";
  if (!is_outside) return "within";
  const double decades = std::min<double>(std::floor(std::log10(largest / error)), kShades - 1);
  return fmt::format("off-{}", decades);
}

}  // namespace

Json heat_map_view(const ErrorMap& map) {
  double largest = 0;
  for (const std::vector<double>& row : map.cells) {
    for (const double error : row)
      largest = std::isfinite(error) ? std::max(largest, error) : largest;
  }
  const std::size_t across = map.cells.size();
  const std::size_t down = map.cells.at(0).size();
  std::map<std::string, std::string> paths;
  for (std::size_t y = 0; y < down; ++y) {
    const auto shade_at = [&](std::size_t x) {
      const double error = map.cells[x][y];
      return shade_of(error,
                      error > 0 && (map.outside.empty() ? error > map.bound : map.outside[x][y]),
                      largest);
    };
    for (std::size_t x = 0, end = 0; x < across; x = end) {
      const std::string shade = shade_at(x);
      while (end < across && shade_at(end) == shade) ++end;
      paths[shade] += fmt::format("M{} {}h{}v1H{}z", x, y, end - x, x);
    }
  }
  std::string grid;
  for (std::size_t x = 1; x < across; ++x) grid += fmt::format("M{} 0V{}", x, down);
  for (std::size_t y = 1; y < down; ++y) grid += fmt::format("M0 {}H{}", y, across);

  std::map<std::string, std::string> meanings{
      {"unjudged", "no right value"},
      {"non-finite", "NaN, infinite or unwritten"},
      {"within", fmt::format("within its bound, of at most {:.2g}", map.bound)}};
  for (int decades = 0; decades < kShades; ++decades)
    meanings[fmt::format("off-{}", decades)] =
        fmt::format("off by up to {:.2g}", largest / std::pow(10, decades));
  Json view{{"sample", map.sample},
            {"last_frame", map.frames - 1},
            {"last_class", map.classes - 1},
            {"across", across},
            {"down", down},
            {"grid", grid},
            {"pooled", across < map.frames || down < map.classes}};
  for (const auto& [shade, path] : paths)
    view["shades"].push_back(
        {{"shade", shade}, {"outline", path}, {"meaning", meanings.at(shade)}});
  return view;
}

}  // namespace ctc
