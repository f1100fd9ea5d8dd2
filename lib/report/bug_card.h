#pragma once

#include "base/json.h"
#include "report/bug_groups.h"

// Views for the page's template.

namespace ctc {

[[nodiscard]] Json bug_card_view(const Report& report, const SharedBug& bug, std::size_t number);

// What heat-map.html needs to draw the map, with frames across and classes down. Each shade is
// one SVG path, so that a page can hold thousands of maps.
[[nodiscard]] Json heat_map_view(const ErrorMap& map);

[[nodiscard]] std::size_t column_of(const Report& report, const std::string& backend);

// Other schemes than the web's, such as javascript:, stay text.
[[nodiscard]] Json link_view(const std::string& address);

}  // namespace ctc
