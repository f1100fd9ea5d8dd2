#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace ctc {

// The file `name` that `make` gives the contents of, in a folder of the cache that is for `key`
// alone. The key must hold all that the contents depend on, since an entry is never made again. Of
// processes that ask together, one makes it and the others wait. Entries that have not been asked
// for in a month are deleted.
[[nodiscard]] std::filesystem::path cached_file(std::string_view key, const std::string& name,
                                                const std::function<std::string()>& make);

// What `find` returns, which only the first worker of a run pays for. A run may start thousands.
[[nodiscard]] std::string once_in_a_run(std::string_view key,
                                        const std::function<std::string()>& find);

}  // namespace ctc
