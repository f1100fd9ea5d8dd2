#include "report/finding_folder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/input_error.h"
#include "base/text.h"
#include "case/recipe.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordFile = ".written";

// Its smallest case and what went wrong there, which later hits do not change.
std::string finding_line(const Bug& bug) {
  const Finding& finding = bug.finding();
  Json traits{bug.result.backend, error_shapes_json({ErrorShape::of(finding)}),
              numbers_json(bug.result.verdict.reference_loss), numbers_json(bug.result.loss)};
  for (const auto& [name, value] : bug.facts) traits.push_back(field_json(value));
  return fmt::format("{:016x} the finding\n", stable_hash(compact_json(traits)));
}

std::vector<std::string> lines_for_files(const fs::path& folder) {
  std::vector<std::string> lines;
  for (const char* name : kFindingFiles) {
    if (std::error_code ignored; fs::is_regular_file(folder / name, ignored))
      lines.push_back(fmt::format("{:016x} {}\n", stable_hash(read_file(folder / name)), name));
  }
  return lines;
}

// False if something has that name already, which another process may have made a moment ago.
bool make_new_folder(const fs::path& folder) {
  std::error_code error;
  const bool is_new = fs::create_directory(folder, error);
  if (error && error != std::errc::file_exists)
    throw InputError(folder.string(), "cannot make the folder: " + error.message());
  return is_new;
}

}  // namespace

void record_contents(const fs::path& folder, const Bug& bug) {
  std::string record = finding_line(bug);
  for (const std::string& line : lines_for_files(folder)) record += line;
  write_file_whole(folder / kRecordFile, record);
}

bool may_replace(const fs::path& folder, const Bug& bug) {
  if (std::error_code ignored; !fs::is_regular_file(folder / kRecordFile, ignored)) return false;
  const std::string record = read_file(folder / kRecordFile);
  return record.starts_with(finding_line(bug)) &&
         std::ranges::all_of(lines_for_files(folder), [&](const std::string& line) {
           return record.find(line) != std::string::npos;
         });
}

fs::path claim_folder(const fs::path& parent, const Bug& bug) {
  if (!parent.empty()) make_folder(parent);
  for (std::size_t number = 1;; ++number) {
    fs::path folder =
        parent / (bug.default_name() + (number > 1 ? fmt::format("-{}", number) : ""));
    if (make_new_folder(folder) || may_replace(folder, bug)) return folder;
  }
}

std::optional<fs::path> make_room_in(const fs::path& folder, const Bug& bug) {
  make_folder(folder);
  if (lines_for_files(folder).empty() || may_replace(folder, bug)) return std::nullopt;
  fs::path aside;
  for (std::size_t number = 1; aside.empty() || !make_new_folder(aside); ++number)
    aside = folder / fmt::format("earlier-{}", number);
  for (const char* name : kFindingFiles) {
    std::error_code error;
    fs::rename(folder / name, aside / name, error);
    if (error && error != std::errc::no_such_file_or_directory)
      throw InputError((folder / name).string(), "cannot move it aside: " + error.message());
  }
  // A script looks for the user's own files beside itself.
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code ignored;
    if (entry.is_symlink(ignored)) {
      fs::create_symlink(".." / fs::read_symlink(entry.path(), ignored),
                         aside / entry.path().filename(), ignored);
    }
  }
  return aside;
}

}  // namespace ctc
