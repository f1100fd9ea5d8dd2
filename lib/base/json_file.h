#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

#include "base/files.h"
#include "base/input_error.h"
#include "base/json_field.h"

namespace ctc {

// What `read` makes of the file's document. Every error names the file.
template <class Read>
auto read_json_file(const std::filesystem::path& file, Read read) {
  const std::string text = read_file(file);
  return at_place(file.string(), [&] {
    const Json document = parse_json(text);
    return read(JsonField(document));
  });
}

}  // namespace ctc
