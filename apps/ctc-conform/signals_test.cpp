#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "test_program.h"
#include "testing/fake_worker.h"

namespace ctc {
namespace {

namespace fs = std::filesystem;

// Polls for up to half a minute.
template <class Condition>
bool eventually(Condition condition) {
  for (int attempt = 0; attempt < 3000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

class HungWorker : public Program {
 protected:
  // The living processes of this test's worker.
  [[nodiscard]] std::vector<pid_t> workers() const {
    std::vector<pid_t> found;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
      std::string name;
      std::getline(std::ifstream(entry.path() / "cmdline"), name, '\0');
      if (name == folder_.path() / "ctc-conform-worker-cpu")
        found.push_back(std::stoi(entry.path().filename()));
    }
    return found;
  }

  [[nodiscard]] std::vector<pid_t> hung_workers() const {
    std::vector<pid_t> found = workers();
    std::erase_if(found, [](pid_t id) {
      std::string name;
      std::ifstream(fmt::format("/proc/{}/comm", id)) >> name;
      return name != "hung";
    });
    return found;
  }

  // Returns once the worker hangs, with a child of its own, in the first of two cases.
  std::unique_ptr<ChildProcess> start_hanging_run() {
    use_only_worker(kFakeWorker);
    write_case("cases/a.json",
               fmt::format(R"("call": {{"pad_value": {}}})", static_cast<int>(Misdeed::hang)));
    write_case("cases/b.json");
    auto process = start({"run", folder_.path() / "cases", "-b", "cpu", "--json",
                          folder_.write("out/report.json", "old")});
    EXPECT_TRUE(eventually([&] { return hung_workers().size() == 2; }));
    return process;
  }
};

class EndedBySignal : public HungWorker, public testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(Each, EndedBySignal, testing::Values(SIGINT, SIGTERM, SIGKILL));

TEST_P(EndedBySignal, LeavesNoProcessNoNamedMemoryAndNoHalfWrittenReport) {
  const auto process = start_hanging_run();
  // Memory with no name ends with the processes that map it.
  const std::string maps = read_file(fmt::format("/proc/{}/maps", process->id()));
  EXPECT_THAT(maps, testing::HasSubstr("/memfd:ctc-conform (deleted)"));
  EXPECT_THAT(maps, testing::Not(testing::HasSubstr("/dev/shm")));

  kill(process->id(), GetParam());
  EXPECT_EQ(finish(*process).status, 128 + GetParam());
  EXPECT_TRUE(eventually([&] { return workers().empty(); }));
  const std::string report = read_file(folder_.path() / "out/report.json");
  if (GetParam() == SIGKILL) {
    EXPECT_EQ(report, "old");
  } else {
    const Json written = Json::parse(report);
    EXPECT_THAT(written["obstacles"].dump(),
                testing::HasSubstr("a signal ended the run at case 1 of 2"));
    EXPECT_EQ(written["summary"]["diverged"], 0);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path() / "out"), {}), 1);
}

TEST_F(Program, InterruptedCampaignWritesItsReportSoFar) {
  const std::string report = folder_.path() / "report.json";
  const auto process = start({"fuzz", "-b", "selftest:skip-over-repeat", "--time", "500", "--json",
                              report, "--out", folder_.path()});
  ASSERT_TRUE(eventually(
      [&] { return read_file(folder_.path() / ".out").find("saved as") != std::string::npos; }));
  kill(process->id(), SIGINT);
  EXPECT_EQ(finish(*process).status, 128 + SIGINT);
  const Json written = Json::parse(read_file(report));
  EXPECT_EQ(written["campaign"]["interrupted"], true);
  EXPECT_TRUE(fs::exists(written["results"].at(0)["file"].get<std::string>()));
}

TEST_F(HungWorker, KilledFromOutsideIsAFindingAndTheRunGoesOn) {
  const auto process = start_hanging_run();
  EXPECT_TRUE(eventually([&] {
    if (const std::vector<pid_t> hung = hung_workers(); hung.size() == 2) {
      for (const pid_t id : hung) kill(id, SIGKILL);
    }
    return process->wait({}).has_value();
  }));
  const Finished finished = finish(*process);
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out,
              testing::HasSubstr("crash (forward): the worker was killed by SIGKILL"));
  EXPECT_THAT(finished.out, testing::HasSubstr("1 of 2 cases pass"));
}

}  // namespace
}  // namespace ctc
