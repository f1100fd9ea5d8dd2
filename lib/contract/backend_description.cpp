#include "contract/backend_description.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "base/input_error.h"
#include "base/json_field.h"
#include "contract/backend_name.h"

namespace ctc {
namespace {

// Leaves `value` alone if the key is absent.
template <class Value>
void read_key(const JsonField& object, const char* key, Value& value) {
  if (const auto field = object.find(key)) field->json().get_to(value);
}

Dialect read_dialect(const JsonField& field) {
  field.allow_only({"template", "build", "arrays", "layout", "reduces", "compiles", "returns_lists",
                    "error_code", "cannot_show"});
  Dialect dialect{.template_name = field.require("template").text()};
  read_key(field, "build", dialect.build);
  read_key(field, "arrays", dialect.arrays);
  if (const auto layout = field.find("layout")) dialect.layout = layout->named<ScriptLayout>();
  read_key(field, "reduces", dialect.reduces);
  read_key(field, "compiles", dialect.compiles);
  read_key(field, "returns_lists", dialect.returns_lists);
  read_key(field, "error_code", dialect.error_code);
  read_key(field, "cannot_show", dialect.cannot_show);
  return dialect;
}

BackendDescription read_description(const std::string& name, const Json& document) {
  const JsonField field(document);
  field.allow_only({"order", "argument", "installed_source", "python", "independent_oracle",
                    "declares_habits", "if_missing", "remedy", "function", "framework", "scripts",
                    "issue_form"});
  BackendDescription backend{.name = name, .framework = name};
  read_key(field, "order", backend.order);
  read_key(field, "argument", backend.argument);
  read_key(field, "installed_source", backend.installed_source);
  read_key(field, "independent_oracle", backend.independent_oracle);
  read_key(field, "declares_habits", backend.declares_habits);
  read_key(field, "if_missing", backend.if_missing);
  read_key(field, "remedy", backend.remedy);
  read_key(field, "function", backend.function);
  read_key(field, "framework", backend.framework);
  read_key(field, "issue_form", backend.issue_form);
  if (const auto python = field.find("python")) {
    python->allow_only({"packages", "distributions", "forks_first_worker"});
    read_key(*python, "packages", backend.python.emplace().packages);
    read_key(*python, "distributions", backend.python->distributions);
    read_key(*python, "forks_first_worker", backend.python->forks_first_worker);
  }
  if (const auto scripts = field.find("scripts"))
    std::ranges::transform(scripts->items(), std::back_inserter(backend.scripts), read_dialect);
  return backend;
}

std::vector<BackendDescription> read_descriptions() {
  const std::map<std::string, std::string_view> files{
#include "backend_descriptions.inc"
  };
  std::vector<BackendDescription> all;
  for (const auto& file : files) {
    const std::string name = std::filesystem::path(file.first).filename();
    all.push_back(at_place(file.first + ".backend.json",
                           [&] { return read_description(name, parse_json(file.second)); }));
  }
  std::ranges::stable_sort(all, {}, &BackendDescription::order);
  return all;
}

std::vector<std::string> plain_names(bool in_python) {
  std::vector<std::string> names;
  for (const BackendDescription& backend : backend_descriptions()) {
    if (backend.argument.empty() && backend.python.has_value() == in_python)
      names.push_back(backend.name);
  }
  return names;
}

}  // namespace

const std::vector<BackendDescription>& backend_descriptions() {
  static const std::vector<BackendDescription> all = read_descriptions();
  return all;
}

std::vector<std::string> built_in_names() { return plain_names(false); }
std::vector<std::string> framework_names() { return plain_names(true); }

const BackendDescription& describe_backend(const std::string& name) {
  static const BackendDescription unknown;
  const std::vector<BackendDescription>& all = backend_descriptions();
  const auto found =
      std::ranges::find(all, split_backend_name(name).family, &BackendDescription::name);
  return found == all.end() ? unknown : *found;
}

}  // namespace ctc
