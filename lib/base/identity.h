#pragma once

#include <string>
#include <string_view>

namespace ctc {

// Who runs the program, which a text that is meant for strangers should not tell.
struct Identity {
  std::string user;
  std::string home;  // With no slash at its end; empty if there is none.

  [[nodiscard]] static Identity current();

  // `text` with "USER" for the user's name, and with no folders but the system's own. A path keeps
  // only its file's name, as in ".../kernel.cu", since a folder may name a project or a customer.
  [[nodiscard]] std::string hidden_in(std::string_view text) const;
};

}  // namespace ctc
