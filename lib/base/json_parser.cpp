#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <vector>

#include "base/input_error.h"
#include "base/json.h"
#include "base/json_dialect.h"
#include "base/limits.h"
#include "base/text.h"

namespace ctc {
namespace {

// Covers the value, spare capacity in its list, and the stack that the library uses to destroy it.
constexpr double kBytesForAValue = 64;

// The library's message without its error code and position, which is in the rewritten text.
std::string reason_of(const Json::exception& error) {
  std::string_view text = error.what();
  const std::size_t dash = text.find(" - ");
  text.remove_prefix(dash == std::string_view::npos ? text.find("] ") + 2 : dash + 3);
  return shortened(text, 200);
}

std::string syntax_help(std::string_view rest, std::string_view reason) {
  if (rest.empty()) return "the file ends too soon; it may have been cut off";
  if (reason.find("UTF-8") != std::string_view::npos) return "save the file as UTF-8";
  if (reason.find("backslash") != std::string_view::npos) return "write a path with / or \\\\";
  for (const char* python : {"'", "True", "False", "None"}) {
    if (rest.starts_with(python)) return "this looks like Python's repr; write it with json.dump";
  }
  return "";
}

// The library's own builder keeps the last of two equal keys, knows no limit on depth, and with a
// callback for those takes quadratic time.
class DocumentBuilder {
 public:
  explicit DocumentBuilder(const PlainJson& source) : source_(source) {}

  Json take_document() { return std::move(open_.front().values.at(0)); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }
  bool end_array() { return close(std::move(open_.back().values)); }

  bool key(std::string& name) {
    if (!open_.back().seen_keys.insert(name).second) {
      throw InputError(pointer(), fmt::format("the key {} appears twice", compact_json(name)),
                       "keep one of the two");
    }
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() {
    Level& level = open_.back();
    Json::object_t members;
    members.reserve(level.keys.size());  // Growing would copy every value.
    for (std::size_t i = 0; i < level.keys.size(); ++i)
      members.emplace_back(std::move(level.keys[i]), std::move(level.values[i]));
    return close(std::move(members));
  }

  [[noreturn]] bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                                const Json::exception& error) {
    const std::string_view text = source_.text();
    const std::size_t at = std::min(bytes_read - 1, text.size());
    const std::string reason = reason_of(error);
    if (std::ranges::all_of(text, [](char letter) { return letter >= 0 && letter <= ' '; }))
      throw InputError("", "it is empty, but should hold JSON");
    throw InputError(source_.place_at(at), "not valid JSON: " + reason,
                     syntax_help(text.substr(at), reason));
  }

 private:
  // An open object, or a list, which has no keys.
  struct Level {
    Json::array_t values;
    std::vector<std::string> keys;
    std::set<std::string> seen_keys;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (open_.size() > most_levels_) refuse(Limit::nesting, "the nesting");
    open_.emplace_back();
    return true;
  }

  bool close(Json finished) {
    open_.pop_back();
    return add(std::move(finished));
  }

  // The JSON Pointer of the innermost level.
  [[nodiscard]] std::string pointer() const {
    std::string path;
    for (const Level& level : std::span(open_).subspan(1, open_.size() - 2))
      path += '/' + (level.keys.empty() ? std::to_string(level.values.size()) : level.keys.back());
    return path;
  }

  const PlainJson& source_;
  std::vector<Level> open_ = std::vector<Level>(1);  // The first holds the document.
  std::size_t most_levels_ = value_of(Limit::nesting);
};

}  // namespace

Json parse_json(std::string_view text) {
  const PlainJson plain(text);
  check_memory(3 * static_cast<double>(text.size()) +
                   kBytesForAValue * static_cast<double>(plain.value_count()),
               "reading the JSON");
  DocumentBuilder builder(plain);
  Json::sax_parse(plain.text(), &builder);
  return builder.take_document();
}

}  // namespace ctc
