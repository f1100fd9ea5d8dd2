#include "contract/source_list.h"

#include <filesystem>

#include "base/input_error.h"
#include "contract/nvcc_flags.h"

namespace ctc {
namespace {

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

Words split_at_commas(const std::string& list) {
  Words items(1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    // The comma of -gencode=arch=compute_80,code=sm_80 is too common to need a backslash.
    const bool is_of_gencode =
        items.back().find("arch=") != std::string::npos && list.compare(i, 6, ",code=") == 0;
    if (list[i] == ',' && !is_of_gencode) {
      items.emplace_back();
    } else {
      items.back() += list[list.compare(i, 2, "\\,") == 0 ? ++i : i];
    }
  }
  return items;
}

}  // namespace

SourceList read_source_list(const std::string& list) {
  if (is_file(list)) return {{list}};
  Words files;
  Words flags;
  bool is_value = false;
  for (const std::string& item : split_at_commas(list)) {
    const bool is_flag = is_value || item.starts_with('-');
    if (!is_flag && !is_file(item)) {
      throw InputError(item, "there is no such file",
                       "write files and flags with commas between, as in "
                       "ctc.cu,more.cu,-Iinclude,-DBLOCK=128, and a comma within a flag as \\,");
    }
    if (is_value) {
      flags.back() += (flags.back().size() == 2 ? "" : "=") + item;
    } else {
      (is_flag ? flags : files).push_back(item);
    }
    is_value = !is_value && takes_next_word(item);
  }
  if (files.empty()) throw InputError(list, "it names no file");
  return {files, flags};
}

}  // namespace ctc
