#include "base/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "base/input_error.h"
#include "base/text.h"

namespace ctc {
namespace {

constexpr int kMaxNesting = 64;

// The library's message, less its "[json.exception.parse_error.101] " tag.
std::string reason_of(const Json::exception& error) {
  const std::string_view text = error.what();
  return shortened(text.substr(text.find("] ") + 2), 300);
}

std::string syntax_help(std::string_view text, std::size_t stop) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return "the file is UTF-16; save it as UTF-8";
  }
  if (stop > text.size()) return "the file ends too soon; it may have been cut off";
  const std::string_view rest = text.substr(stop == 0 ? 0 : stop - 1);
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return R"(write non-finite numbers as "inf", "-inf" and "nan")";
  }
  return "";
}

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

Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> open_objects;
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxNesting) {
      throw InputError("", fmt::format("nesting is over the limit of {} levels", kMaxNesting));
    }
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw InputError("", fmt::format("the key {} appears twice in one object", parsed.dump()),
                       "keep one of the two");
    }
    return true;
  };
  try {
    return Json::parse(text, inspect, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    throw InputError("", "not valid JSON: " + reason_of(error), syntax_help(text, error.byte));
  } catch (const Json::exception& error) {
    throw InputError("", "not valid JSON: " + reason_of(error));
  }
}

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
