#include "base/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace ctc {
namespace {

void append_pretty(const Json& value, std::size_t indent, std::string& out) {
  if (!value.is_structured() || value.empty()) {
    out += compact_json(value);
    return;
  }
  const bool one_line =
      value.is_array() && std::none_of(value.begin(), value.end(),
                                       [](const Json& item) { return item.is_structured(); });
  out += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += one_line ? ", " : ",";
    if (!one_line) out.append(1, '\n').append(indent + 2, ' ');
    if (value.is_object()) out.append(compact_json(item.key())).append(": ");
    append_pretty(*item, indent + 2, out);
  }
  if (!one_line) out.append(1, '\n').append(indent, ' ');
  out += value.is_array() ? ']' : '}';
}

}  // namespace

std::string pretty_json(const Json& value) {
  std::string out;
  append_pretty(value, 0, out);
  out += '\n';
  return out;
}

std::string compact_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json number_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json numbers_json(std::span<const double> values) {
  Json list = Json::array();
  for (const double value : values) list.push_back(number_json(value));
  return list;
}

}  // namespace ctc
