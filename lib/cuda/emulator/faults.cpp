#include "cuda/emulator/faults.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <utility>

#include "cuda/emulator/scheduler.h"

namespace ctc::gpu::emulator {
namespace {

constexpr std::size_t kMostFaults = 16;

struct Found {
  std::set<std::array<const void*, 3>> places;
  std::vector<FaultInSource> faults;
  std::string lack;
  bool is_halted = false;
  bool lost_a_line = false;
};
Found found;

// addr2line comes with the compiler's linker. It lists the inlined calls, from the innermost.
std::string look_up(CodeAddress code) {
  Dl_info info{};
  link_map* module = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return "?";
  std::error_code ignored;
  const std::string file = *module->l_name != '\0'
                               ? module->l_name
                               : std::filesystem::read_symlink("/proc/self/exe", ignored).string();
  setenv("CTC_CONFORM_MODULE", file.c_str(), 1);
  std::ostringstream address;
  address << "0x" << std::hex << reinterpret_cast<std::uintptr_t>(code) - module->l_addr - 1;
  const std::string command =
      "exec addr2line -i -e \"$CTC_CONFORM_MODULE\" 2>/dev/null " + address.str();
  const std::unique_ptr<FILE, int (*)(FILE*)> lines(popen(command.c_str(), "r"), pclose);
  if (!lines) found.lost_a_line = true;
  for (std::array<char, 4096> text{}; lines && fgets(text.data(), text.size(), lines.get());) {
    const std::string line = text.data();
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (has("??") || has("/cuda_emulator/") || has("/include/c++/") || has("/bits/")) continue;
    const std::string place = line.substr(line.rfind('/') + 1);
    return place.substr(0, std::min(place.find(" (discr"), place.find('\n')));
  }
  return address.str();
}

}  // namespace

std::string source_line(CodeAddress code) {
  static std::map<CodeAddress, std::string> known;
  if (const auto entry = known.find(code); entry != known.end()) return entry->second;
  std::string line = look_up(code);
  if (!found.lost_a_line) known.emplace(code, line);
  return line;
}

void note_fault(const char* kind, CodeAddress code, CodeAddress other,
                const std::function<std::string()>& describe) {
  const OutsideKernel outside;
  if (found.faults.size() == kMostFaults || !found.places.insert({kind, code, other}).second)
    return;
  std::set lines{source_line(code)};
  if (other != nullptr) lines.insert(source_line(other));
  const std::string site = std::string(kind) + " at " + *lines.begin() +
                           (lines.size() > 1 ? " and " + *lines.rbegin() : "");
  if (std::ranges::count(found.faults, site, &FaultInSource::site) == 0)
    found.faults.push_back({site, describe()});
}

void halt_device() { found.is_halted = true; }
bool is_halted() { return found.is_halted; }

void note_lack(const char* what, CodeAddress code) {
  const OutsideKernel outside;
  if (found.lack.empty())
    found.lack = what + (code == nullptr ? "" : ", as at " + source_line(code));
  halt_device();
}

std::vector<FaultInSource> take_faults() {
  Found all = std::exchange(found, {});
  if (!all.lack.empty()) throw Unsupported("the emulator lacks " + all.lack);
  // With no line, a known fault would look new.
  if (all.lost_a_line) throw NoProcess("the emulator cannot start addr2line");
  if (all.is_halted && !all.faults.empty()) all.faults.back().halts = true;
  return std::move(all.faults);
}

}  // namespace ctc::gpu::emulator
