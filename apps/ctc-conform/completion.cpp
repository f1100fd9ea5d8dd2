#include "completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iomanip>
#include <sstream>

#include "contract/backend_description.h"
#include "generate/profile.h"

namespace ctc {
namespace {

using Commands = std::vector<CommandSummary>;

constexpr const char* kBashFrame = R"(_ctc_conform() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}
  local command=${{COMP_WORDS[1]}} choices=
  [[ $COMP_CWORD -gt 1 ]] || command=help
{}  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _ctc_conform ctc-conform
)";

constexpr const char* kZshFrame = R"(#compdef ctc-conform
_ctc_conform() {{
  local word=${{words[CURRENT]}} before=${{words[CURRENT - 1]}}
  local command=${{words[2]}} choices=
  [[ $CURRENT -gt 2 ]] || command=help
{}  compadd -- ${{=choices}} || _files
}}
compdef _ctc_conform ctc-conform
[[ $funcstack[1] != _ctc-conform ]] || _ctc_conform
)";

// The values of a flag, or the arguments of a command. Empty where any will do.
std::string choices_for(const std::string& name, const Commands& commands) {
  std::vector<std::string> choices;
  if (name == "backend" || name == "baseline" || name == "compare") {
    choices = built_in_names();
    std::ranges::copy(framework_names(), std::back_inserter(choices));
  }
  if (name == "profile") choices = all_names<Profile>();
  if (name == "completion") choices = {"bash", "zsh", "fish"};
  if (name == "help")
    std::ranges::transform(commands, std::back_inserter(choices), &CommandSummary::name);
  return fmt::format("{}", fmt::join(choices, " "));
}

// Sets $choices from $command, $before and $word, in what bash and zsh have in common.
std::string choosing_code(const Commands& commands) {
  std::string code = "  case $command:$before:$word in\n";
  const auto add = [&](const std::string& pattern, const std::string& choices) {
    if (!choices.empty()) code += fmt::format("    {}) choices='{}' ;;\n", pattern, choices);
  };
  for (const CommandSummary& command : commands) {
    std::vector<std::string> flags;
    for (const FlagSummary& flag : command.flags) {
      flags.push_back("--" + flag.name);
      std::string pattern = fmt::format("{}:--{}:*", command.name, flag.name);
      if (!flag.letter.empty()) pattern += fmt::format(" | {}:-{}:*", command.name, flag.letter);
      if (flag.takes_value) add(pattern, choices_for(flag.name, commands));
    }
    add(command.name + ":*:-*", fmt::format("{}", fmt::join(flags, " ")));
    add(command.name + ":*", choices_for(command.name, commands));
  }
  return code + "  esac\n";
}

// fish does not quote as other shells do.
std::string fish_word(const std::string& text) {
  std::ostringstream word;
  word << std::quoted(text, '\'');
  return word.str();
}

std::string fish_script(const Commands& commands) {
  std::string script;
  const auto add = [&](const std::string& condition, std::vector<std::string> words) {
    words.insert(words.begin(), condition);
    std::ranges::transform(words, words.begin(), fish_word);
    script += fmt::format("complete -c ctc-conform -n {}\n", fmt::join(words, " "));
  };
  for (const CommandSummary& command : commands) {
    add("__fish_use_subcommand", {"-f", "-a", command.name, "-d", command.help});
    const std::string inside = "__fish_seen_subcommand_from " + command.name;
    if (const std::string choices = choices_for(command.name, commands); !choices.empty())
      add(inside, {"-f", "-a", choices});
    for (const FlagSummary& flag : command.flags) {
      std::vector<std::string> words{"-l", flag.name, "-d", flag.help};
      if (!flag.letter.empty()) words.insert(words.end(), {"-s", flag.letter});
      if (const std::string choices = choices_for(flag.name, commands); flag.takes_value)
        words.insert(words.end(), {choices.empty() ? "-r" : "-x", "-a", choices});
      add(inside, words);
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const Commands& commands) {
  if (shell == "fish") return fish_script(commands);
  return fmt::format(fmt::runtime(shell == "zsh" ? kZshFrame : kBashFrame),
                     choosing_code(commands));
}

}  // namespace ctc
