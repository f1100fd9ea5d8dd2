#pragma once

#include "base/json.h"
#include "judge/result.h"

namespace ctc {

// What heat-map.html needs to draw the map, with frames across and classes down. Each shade is
// one SVG path, so that a page can hold thousands of maps.
[[nodiscard]] Json heat_map_view(const ErrorMap& map);

}  // namespace ctc
