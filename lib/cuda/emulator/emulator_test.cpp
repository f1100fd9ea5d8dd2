#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <vector>

#include "case/dtype.h"
#include "cuda/device.h"
#include "cuda/emulator/test_kernels.h"

namespace ctc::gpu {
namespace {

using namespace test_kernels;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Emulator : public testing::Test {
 protected:
  void SetUp() override {
    upload(std::as_bytes(std::span<const int>(zeros_)), memory_.get(), nullptr);
    declare_bounds("values", memory_.get(), 64 * sizeof(int), true);
  }

  std::vector<int> values() {
    std::vector<int> all(64);
    download(memory_.get(), std::as_writable_bytes(std::span(all)), nullptr);
    return all;
  }

  static std::string first_fault() {
    const std::vector<FaultInSource> faults = take_faults_in_source();
    return faults.empty() ? "" : faults.front().message;
  }

  std::vector<int> zeros_ = std::vector<int>(64);
  DeviceMemory memory_ = allocate(64 * sizeof(int));
  int* array_ = reinterpret_cast<int*>(memory_.get());
};

TEST_F(Emulator, RunsACorrectKernelEvenAfterAFault) {
  mirror(array_, Slip::two_barriers, 1);
  EXPECT_THROW(values(), KernelFault);
  mirror(array_, Slip::none, 3);
  EXPECT_EQ(values().front(), 63);
  EXPECT_EQ(values().back(), 0);
}

TEST_F(Emulator, ARaceNamesBothAccesses) {
  mirror(array_, Slip::no_barrier, 1);
  const std::vector<FaultInSource> faults = take_faults_in_source();
  ASSERT_EQ(faults.size(), 2);  // The first reader also comes before any writer.
  EXPECT_THAT(
      faults[1].message,
      ContainsRegex(
          "a race at test_kernels.cu:[0-9]+, in mirror_kernel: thread 32 of block 0 writes byte "
          "128 of the 256 in __shared__ kept, and thread 31 of block 0 reads it at test_k"));
}

TEST_F(Emulator, CatchesABarrierThatOnlySomeThreadsReach) {
  mirror(array_, Slip::two_barriers, 1);
  EXPECT_THAT(first_fault(), AllOf(HasSubstr("thread 0 of block 0 waits there"),
                                   HasSubstr("while thread 8 of block 0 waits at")));
}

TEST_F(Emulator, CatchesAnAccessOutOfBounds) {
  mirror(array_, Slip::past_shared, 1);
  EXPECT_THAT(first_fault(), HasSubstr("writes byte 256 of the 256 in __shared__ kept"));
  mirror(array_, Slip::past_global, 1);
  EXPECT_THAT(first_fault(),
              HasSubstr("thread 63 of block 0 writes byte 256 of the 256 in values"));
}

TEST_F(Emulator, CatchesAReadOfWhatWasNeverWrittenOrOnlyByAnEarlierBlock) {
  mirror(array_, Slip::unwritten_shared, 2);
  EXPECT_THAT(first_fault(), AllOf(HasSubstr("unwritten"), HasSubstr("of block 1 reads")));
  declare_bounds("values", memory_.get(), 64 * sizeof(int), false);
  increment(array_, 1, 1, 0);
  EXPECT_THAT(first_fault(), HasSubstr("unwritten"));
}

TEST_F(Emulator, KeepsTheHostsMemoryAndTheDevicesApart) {
  increment(zeros_.data(), 1, 1, 0);
  EXPECT_THAT(first_fault(), HasSubstr("an access outside device memory"));
  read_on_host(array_);
  EXPECT_THAT(first_fault(), HasSubstr("the host reads byte 0 of the 256 in values"));
  increment(reinterpret_cast<int*>(memory_.get() + 2), 1, 1, 0);
  EXPECT_THAT(first_fault(), HasSubstr("misaligned"));
}

TEST_F(Emulator, RefusesALaunchOverEachLimit) {
  increment(array_, 1, 1025, 0);
  EXPECT_THAT(first_fault(), HasSubstr("1025 threads in a block; the limit is 1024"));
  increment(array_, 65536, 1, 0);
  EXPECT_THAT(first_fault(), HasSubstr("65536 blocks along y; the limit is 65535"));
  increment(array_, 1, 1, 49153);
  EXPECT_THAT(first_fault(), HasSubstr("49153 bytes of dynamic shared memory"));
}

TEST_F(Emulator, ShufflesWithinSegmentsAndVotesAmongLiveLanes) {
  sum_in_warps(array_);
  // 0 + … + 15 = 120; 16 lanes are odd; 20 are left.
  EXPECT_EQ(values()[0], 120 + 16'000 + 2'000'000);
  EXPECT_EQ(values()[48], 120 + 48 * 16 + 16'000 + 2'000'000);
}

TEST_F(Emulator, HasThreeDimensionsDynamicSharedMemoryAndAtomics) {
  count_in_three_dimensions(array_);
  EXPECT_EQ(std::ranges::count(values(), 60'000 + 59 * 60 / 2), 8);
}

TEST_F(Emulator, LanesOfAWarpRaceUnlessTheySynchronise) {
  pass_along_warp(array_, true);
  EXPECT_EQ(values()[6], 7);
  pass_along_warp(array_, false);
  EXPECT_THAT(take_faults_in_source(),
              testing::Contains(testing::Field(&FaultInSource::site, HasSubstr("a race"))));
}

TEST_F(Emulator, BlocksRaceEvenIfTheyWriteTheSameValue) {
  write_from_each_block(array_, true);
  EXPECT_EQ(values()[0], 7);
  write_from_each_block(array_, false);
  EXPECT_THAT(first_fault(), AllOf(HasSubstr("block 1 writes"), HasSubstr("block 0 writes it")));
}

TEST_F(Emulator, TwoHalvesOfAWordAreNoRace) {
  write_halves_of_words(array_);
  EXPECT_EQ(values()[0], 0x3C003C00);
}

TEST_F(Emulator, AThreadMayWaitInALoopForAnother) {
  wait_for_a_later_thread(array_);
  EXPECT_EQ(values()[0], 1);
}

TEST_F(Emulator, NamesWhatItLacks) {
  use_ptx(array_);
  EXPECT_THAT([&] { values(); },
              ThrowsMessage<Unsupported>(HasSubstr("inline PTX, as at test_kernels.cu:")));
}

TEST_F(Emulator, AGraphRunsOnlyWhenReplayedAndMayNotSynchronise) {
  const auto replay = capture(nullptr, [&] { increment(array_, 1, 64, 0); });
  EXPECT_EQ(values().back(), 0);
  replay();
  replay();
  EXPECT_EQ(values().back(), 2);
  EXPECT_THAT([&] { return capture(nullptr, [&] { values(); }); },
              ThrowsMessage<DeviceError>(HasSubstr("captured")));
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
