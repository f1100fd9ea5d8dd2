#pragma once

#include <string>

#include "contract/source_list.h"

namespace ctc {

// A compiler that the user may choose with a variable of the environment.
class Compiler {
 public:
  [[nodiscard]] static Compiler host() { return {"CXX", "c++"}; }
  [[nodiscard]] static Compiler nvcc() { return {"CUDACXX", "nvcc"}; }

  // Returns what it printed. Throws InputError with its first errors, and with advice that fits.
  std::string run(const Words& arguments) const;

  // This changes when another compiler, or another version, takes its place.
  [[nodiscard]] std::string identity() const { return program_ + run({"--version"}); }

 private:
  Compiler(const char* variable, const char* usual);

  std::string program_;
  bool is_host_;
};

}  // namespace ctc
