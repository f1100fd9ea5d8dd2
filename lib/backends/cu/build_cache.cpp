#include "backends/cu/build_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <chrono>

#include "base/cache_folder.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "case/recipe.h"
#include "worker/run_id.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kTimeKept{30};

void delete_unused(const fs::path& builds) {
  const auto oldest = fs::file_time_type::clock::now() - kTimeKept;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(builds, ignored)) {
    std::error_code gone;
    if (entry.last_write_time(gone) < oldest && !gone) fs::remove_all(entry, ignored);
  }
}

}  // namespace

fs::path cached_file(std::string_view key, const std::string& name,
                     const std::function<std::string()>& make) {
  const fs::path builds = fs::absolute(cache_folder()) / "builds";
  const fs::path folder = builds / fmt::format("{:016x}", stable_hash(key));
  make_folder(folder);
  std::error_code ignored;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), ignored);
  const Descriptor lock(open((folder / "lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
  flock(lock.get(), LOCK_EX);
  if (!fs::exists(folder / name)) {
    write_file_whole(folder / name, make());
    delete_unused(builds);
  }
  return folder / name;
}

std::string once_in_a_run(std::string_view key, const std::function<std::string()>& find) {
  const std::string run = run_id();
  return run.empty() ? find()
                     : read_file(cached_file(fmt::format("{}\n{}", run, key), "run", find));
}

}  // namespace ctc
