#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/scratch_folder.h"
#include "worker/child_process.h"

namespace ctc {

inline const std::string kCases = CTC_SOURCE_DIR "/cases";
inline const std::string kPrograms = CTC_BINARY_DIR "/bin";
inline const std::string kExamplePlugin = "plugin:" CTC_BINARY_DIR "/example-plugin.so";

// Other projects' published cases, which stay out of the repository.
inline std::string public_vectors() {
  const std::string elsewhere = environment_variable("CTC_CONFORM_VECTORS");
  return elsewhere.empty() ? CTC_SOURCE_DIR "/../shared/vectors" : elsewhere;
}

struct Finished {
  int status = 0;  // 128 plus the signal, if one ended it.
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const { return Json::parse(out); }
};

class Program : public testing::Test {
 protected:
  std::unique_ptr<ChildProcess> start(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), program_);
    const Descriptor out(open(folder_.write(".out", "").c_str(), O_WRONLY | O_CLOEXEC));
    const Descriptor err(open(folder_.write(".err", "").c_str(), O_WRONLY | O_CLOEXEC));
    return std::make_unique<ChildProcess>(
        arguments, std::vector{std::pair{out.get(), 1}, std::pair{err.get(), 2}});
  }

  Finished finish(const ChildProcess& process) {
    const Exit exit = process.wait(std::chrono::minutes(9)).value();
    return {exit.signal == 0 ? exit.code : 128 + exit.signal, read_file(folder_.path() / ".out"),
            read_file(folder_.path() / ".err")};
  }

  Finished run(const std::vector<std::string>& arguments) { return finish(*start(arguments)); }

  // Fuzzes, and saves findings in the test's folder.
  Finished fuzz(const std::string& backend, int cases, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"fuzz", "-b", backend, "--cases", std::to_string(cases), "--json",
                               "-", "--out", folder_.path() / "findings"});
    if (std::ranges::count(more, "--confirm-time") == 0)
      more.insert(more.end(), {"--confirm-time", "0"});
    if (std::ranges::count(more, "--seed") == 0) more.insert(more.end(), {"--seed", "1"});
    return run(more);
  }

  // From now on, runs a copy of the program that has only `worker`, as its cpu backend.
  void use_only_worker(const std::string& worker) {
    const std::filesystem::path copy = folder_.path() / "ctc-conform";
    std::filesystem::copy_file(program_, copy);
    std::filesystem::create_symlink(worker, folder_.path() / "ctc-conform-worker-cpu");
    program_ = copy;
  }

  // A case of two uniform frames, whose loss is ln 3, with more fields.
  std::string write_case(const std::string& name, const std::string& more = "") {
    return folder_.write(name, R"({"logits": [[[0, 0, 0]], [[0, 0, 0]]], "labels": [[1]])" +
                                   (more.empty() ? "" : ", " + more) + "}");
  }

  ScratchFolder folder_;
  std::string program_ = kPrograms + "/ctc-conform";
};

class ProgramWithLibTorch : public Program {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(kPrograms + "/ctc-conform-worker-libtorch"))
      GTEST_SKIP() << "this build has no LibTorch";
  }
};

}  // namespace ctc
