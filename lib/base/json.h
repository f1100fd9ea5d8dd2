#pragma once

#include <nlohmann/json_fwd.hpp>

#include <span>
#include <string>
#include <string_view>

namespace ctc {

using Json = nlohmann::ordered_json;

// Parses a user's JSON, in any form that json_dialect.h takes. Throws InputError for bad syntax, a
// limit, or a repeated key, whose first value would otherwise vanish.
[[nodiscard]] Json parse_json(std::string_view text);

// Indented JSON that keeps each list of plain values on one line. Broken UTF-8 is replaced.
[[nodiscard]] std::string pretty_json(const Json& value);

// JSON on one line. Broken UTF-8 is replaced.
[[nodiscard]] std::string compact_json(const Json& value);

// A JSON number, or one of "inf", "-inf" and "nan", for which JSON has none.
[[nodiscard]] Json number_json(double value);
[[nodiscard]] Json numbers_json(std::span<const double> values);

}  // namespace ctc
