#pragma once

#include <string>
#include <vector>

namespace ctc {

using Words = std::vector<std::string>;

// What follows cu: in a backend's name, or NAME= in --extension.
struct SourceList {
  Words files;
  Words flags;  // As for nvcc. Each is one word, with its value.
};

// From "ctc.cu,more.cu,-Iinclude,-DBLOCK=128". A backslash keeps a comma within its item. Throws
// InputError.
[[nodiscard]] SourceList read_source_list(const std::string& list);

}  // namespace ctc
