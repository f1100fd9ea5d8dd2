#include "report/render.h"

#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include <map>
#include <stdexcept>

#include "base/quoting.h"

namespace ctc {
namespace {

using Data = kainjow::mustache::data;

const std::map<std::string_view, std::string_view>& templates() {
  static const std::map<std::string_view, std::string_view> all{
#include "templates.inc"
  };
  return all;
}

Data data_of(const Json& value) {
  if (value.is_boolean()) return {value.get<bool>()};
  if (value.is_null() || value == "") return {false};
  if (value.is_primitive()) return {value.is_string() ? value.get<std::string>() : value.dump()};
  Data data(value.is_array() ? Data::type::list : Data::type::object);
  for (const auto& member : value.items()) {
    if (value.is_array()) {
      data.push_back(data_of(member.value()));
    } else {
      data.set(member.key(), data_of(member.value()));
    }
  }
  return data;
}

}  // namespace

std::string render(std::string_view name, const Json& view, Language language) {
  Data data = data_of(view);
  for (const auto& [other, text] : templates()) {
    data.set(std::string(other),
             kainjow::mustache::partial([text = text] { return std::string(text); }));
  }
  kainjow::mustache::mustache page{std::string(templates().at(name))};
  page.set_custom_escape([language](const std::string& text) {
    if (language == Language::code) return text;
    return language == Language::markup ? markup_text(text) : markdown_text(text);
  });
  std::string text = page.render(data);
  if (!page.is_valid()) throw std::logic_error(std::string(name) + ": " + page.error_message());
  return text;
}

}  // namespace ctc
