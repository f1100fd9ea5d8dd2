// Usage: ctc-conform-emulator-build [--unchecked] [--files|--cuda-flags|--host-flags|--link-flags
// WORD...]...
//
// Builds a library for the emulator, on behalf of a Python worker. It prints the library's path; or
// else, with exit status 1, a line with the error and a line with advice.

#include <fmt/format.h>

#include <map>
#include <span>

#include "backends/cu/build.h"
#include "base/input_error.h"
#include "base/text.h"

int main(int argc, char** argv) {
  try {
    ctc::CudaSources sources;
    const std::map<std::string, ctc::Words*> lists{{"--files", &sources.files},
                                                   {"--cuda-flags", &sources.cuda_flags},
                                                   {"--host-flags", &sources.host_flags},
                                                   {"--link-flags", &sources.link_flags}};
    ctc::Words switches;
    ctc::Words* list = &switches;
    for (const char* word : std::span(argv, argc).subspan(1)) {
      if (lists.contains(word)) {
        list = lists.at(word);
      } else {
        list->emplace_back(word);
      }
    }
    const bool is_unchecked = switches == ctc::Words{"--unchecked"};
    fmt::print("{}", is_unchecked ? build_unchecked(sources) : build_for_emulator(sources));
    return 0;
  } catch (const ctc::InputError& error) {
    fmt::print("{}\n{}", ctc::printable(error.what()), error.help());
  } catch (const std::exception& error) {
    fmt::print("{}\n", ctc::printable(error.what()));
  }
  return 1;
}
