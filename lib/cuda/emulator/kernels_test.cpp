// Runs the programs in kernels/, whose README says how they state their verdicts.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <vector>

#include "case/dtype.h"
#include "cuda/device.h"
#include "cuda/emulator/kernels/all_kernels.h"
#include "cuda/emulator/streams.h"

namespace ctc::gpu {
namespace {

using namespace test_kernels;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Each mark is such as "Fault: a race at no_barrier.cu:5".
struct Marks {
  std::set<std::string> lines;
  std::vector<std::string> words;

  void add(const std::string& sort, const FaultInSource& fault) {
    static const std::regex form(R"((.*) at (\S+)(?: and (\S+))?)");
    std::smatch parts;
    ASSERT_TRUE(std::regex_match(fault.site, parts, form)) << fault.site;
    for (const std::size_t i : {2, 3}) {
      if (parts[i].matched) lines.insert(sort + ": " + parts.str(1) + " at " + parts.str(i));
    }
    words.push_back(fault.message);
  }
};

Marks marks_in(const std::filesystem::path& file) {
  static const std::regex mark("(?://|;) ((?:Fault|Warning|Undefined|Lacks): [^;]*)|// Says: (.*)");
  Marks marks;
  std::ifstream source(CTC_SOURCE_DIR "/lib/cuda/emulator/kernels" / file);
  EXPECT_TRUE(source.is_open());
  int number = 0;
  for (std::string line; ++number, std::getline(source, line);) {
    for (std::sregex_iterator each(line.begin(), line.end(), mark), end; each != end; ++each) {
      const std::string place = file.filename().string() + ":" + std::to_string(number);
      if ((*each)[1].matched) marks.lines.insert(each->str(1) + " at " + place);
      if ((*each)[2].matched) marks.words.push_back(each->str(2));
    }
  }
  return marks;
}

class Emulator : public testing::Test {
 protected:
  static constexpr std::size_t kBytes = 256 * sizeof(int);

  void SetUp() override {
    upload(std::vector<std::byte>(kBytes), memory_.get(), stream_);
    declare_bounds("values", memory_.get(), kBytes, true);
  }

  void start(const std::string& file) {
    const std::span programs(first_program, end_of_programs);
    std::ranges::find(programs, file, &Program::file)
        ->run(reinterpret_cast<int*>(memory_.get()), stream_);
  }

  Marks finish() {
    Marks marks;
    reclaim(memory_.get(), kBytes, stream_);
    try {
      for (const FaultInSource& fault : take_faults_in_source())
        marks.add(fault.is_warning ? "Warning" : "Fault", fault);
    } catch (const Unsupported& lack) {
      marks.lines.insert(
          std::regex_replace(lack.what(), std::regex("the emulator lacks (.*), as"), "Lacks: $1"));
    }
    for (const FaultInSource& shuffle : take_undefined_values()) marks.add("Undefined", shuffle);
    return marks;
  }

  int first_value() {
    int value = 0;
    download(memory_.get(), std::as_writable_bytes(std::span(&value, 1)), stream_);
    return value;
  }

  Stream stream_ = use_device(0);
  DeviceMemory memory_ = allocate(kBytes);
};

class SmallKernel : public Emulator, public testing::WithParamInterface<std::string> {};

TEST_P(SmallKernel, GetsItsVerdictAndLeavesTheEmulatorFit) {
  const Marks expected = marks_in(GetParam());
  start(GetParam());
  const Marks found = finish();
  EXPECT_EQ(found.lines, expected.lines) << testing::PrintToString(found.words);
  for (const std::string& words : expected.words)
    EXPECT_THAT(found.words, testing::Contains(HasSubstr(words)));
  EXPECT_TRUE(GetParam().starts_with("right/") || !found.lines.empty());

  SetUp();
  start("right/mirror_through_shared_memory.cu");
  EXPECT_THAT(finish().lines, testing::IsEmpty());
  EXPECT_EQ(first_value(), 63);
}

std::vector<std::string> all_files() {
  std::vector<std::string> files;
  std::transform(first_program, end_of_programs, std::back_inserter(files),
                 std::mem_fn(&Program::file));
  return files;
}

INSTANTIATE_TEST_SUITE_P(Emulator, SmallKernel, testing::ValuesIn(all_files()),
                         [](const auto& one) {
                           return std::regex_replace(one.param, std::regex(R"(\W)"), "_");
                         });

TEST_F(Emulator, AFaultThatIsNotTakenFailsTheNextWait) {
  start("wrong/two_barriers.cu");
  EXPECT_THROW(first_value(), KernelFault);
}

TEST_F(Emulator, AVariationReversesTheThreads) {
  const auto result_of = [&](const std::string& file, const Variation& variation) {
    vary(variation);
    start(file);
    finish();
    vary({});
    return first_value();
  };
  EXPECT_EQ(result_of("wrong/blocks_write_one_word.cu", {}), 2);
  EXPECT_EQ(result_of("wrong/blocks_write_one_word.cu", {.reverses_threads = true}), 1);
  EXPECT_EQ(result_of("right/mirror_through_shared_memory.cu", {.reverses_threads = true}), 63);
}

TEST_F(Emulator, WorkWithNoHooksRacesWithALaunchOnAnotherStream) {
  start("right/syncwarp.cu");
  emulator::note_access_on_stream(nullptr, emulator::Use::read, memory_.get(), 4, nullptr);
  EXPECT_THAT(finish().words,
              testing::ElementsAre(HasSubstr("an operator on the default stream reads")));
}

TEST_F(Emulator, AGraphRunsOnlyWhenReplayedAndKeepsItsEvents) {
  const auto replay = capture(stream_, [&] { start("right/events_between_streams.cu"); });
  EXPECT_EQ(first_value(), 0);
  replay();
  replay();
  EXPECT_THAT(finish().lines, testing::IsEmpty());
  EXPECT_EQ(first_value(), 4);
}

TEST_F(Emulator, AGraphMayNotSynchroniseOrLeaveWorkOut) {
  EXPECT_THAT([&] { return capture(stream_, [&] { first_value(); }); },
              ThrowsMessage<DeviceError>(HasSubstr("captured")));
  static_cast<void>(capture(stream_, [&] { start("wrong/launch_on_the_default_stream.cu"); }));
  EXPECT_THAT(finish().words, testing::ElementsAre(HasSubstr("left out of a graph")));
}

TEST(EmulatedHalves, RoundToTheNearestEven) {
  // Every pattern of the leading 20 bits, which covers each tie, and the values just beside them.
  for (std::uint32_t leading = 0; leading < 1U << 20U; ++leading) {
    const auto value = std::bit_cast<float>(leading << 12U | (leading >> 9U & 1U));
    for (const auto& [dtype, rounded] : {std::pair{Dtype::float16, rounded_to_half(value)},
                                         std::pair{Dtype::bfloat16, rounded_to_bfloat16(value)}}) {
      if (std::isnan(value) ? !std::isnan(rounded) : rounded != round_to(dtype, value))
        FAIL() << value;
    }
  }
}

}  // namespace
}  // namespace ctc::gpu
