#pragma once

#include <string>
#include <vector>

namespace ctc {

struct FlagSummary {
  std::string name;    // Without its dashes.
  std::string letter;  // Empty if it has no short form.
  std::string help;
  bool takes_value = false;
};

struct CommandSummary {
  std::string name;
  std::string help;
  std::vector<FlagSummary> flags;
};

// For "bash", "zsh" or "fish". It completes commands, flags, backends and profiles, and else files.
[[nodiscard]] std::string completion_script(const std::string& shell,
                                            const std::vector<CommandSummary>& commands);

}  // namespace ctc
