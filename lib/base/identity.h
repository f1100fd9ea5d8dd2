#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ctc {

// Who runs the program, which a text that is meant for strangers should not tell.
struct Identity {
  std::string user;
  std::string home;  // With no slash at its end; empty if there is none.

  [[nodiscard]] static Identity current();

  // `text` with "~" for any home folder, and "USER" for the user's name.
  [[nodiscard]] std::string hidden_in(std::string_view text) const;

  // The absolute form of `path`, which starts with "~/" if it is in the home folder.
  [[nodiscard]] std::string abbreviated(const std::filesystem::path& path) const;
};

}  // namespace ctc
