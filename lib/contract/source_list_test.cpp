#include <gmock/gmock.h>

#include "base/input_error.h"
#include "contract/nvcc_flags.h"
#include "contract/source_list.h"

namespace ctc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kFile = CTC_SOURCE_DIR "/examples/cuda_ctc.cu";

TEST(NvccFlags, ThoseForTheGpusCodeAreDroppedWithTheirValues) {
  EXPECT_THAT(
      emulator_flags({"-arch=sm_80", "-arch", "sm_90", "--use_fast_math", "-O3", "-g0", "-gencode",
                      "arch=compute_80,code=sm_80", "-Xptxas", "-v", "-lcudart",
                      "--expt-relaxed-constexpr", "--threads=4", "-l", "cuda", "-lineinfo"}),
      IsEmpty());
}

TEST(NvccFlags, ThoseThatChangeTheSourceAreKept) {
  EXPECT_THAT(emulator_flags({"-DN=4", "-I", "my headers", "--define-macro=M=2", "--std", "c++20",
                              "-std=c++17", "-Xlinker", "-rpath=lib", "-made-up"}),
              ElementsAre("-DN=4", "-Imy headers", "-DM=2", "-std=c++20", "-std=c++17",
                          "-Wl,-rpath=lib", "-made-up"));
}

TEST(NvccFlags, TheHostCompilersAreUnpackedAndCannotChangeTheKernelsArithmetic) {
  EXPECT_THAT(emulator_flags({"-Xcompiler=-DA,-ffast-math,-O3", "--compiler-options", "'-fPIC'"}),
              ElementsAre("-DA", "-fPIC"));
}

TEST(NvccFlags, ARealBuildKeepsAllThatTheHostsCompilerTakes) {
  EXPECT_THAT(host_flags({"-O3", "-arch=sm_80", "-fopenmp", "-Xcompiler=-ffast-math", "-mavx2"}),
              ElementsAre("-O3", "-fopenmp", "-ffast-math", "-mavx2"));
}

TEST(SourceLists, AFlagMayHoldACommaOrHaveItsValueApart) {
  const SourceList sources = read_source_list(
      kFile + R"(,-DSIZES={1\,2},-gencode=arch=compute_80,code=sm_80,-arch,sm_80,)" + kFile);
  EXPECT_THAT(sources.files, ElementsAre(kFile, kFile));
  EXPECT_THAT(sources.flags,
              ElementsAre("-DSIZES={1,2}", "-gencode=arch=compute_80,code=sm_80", "-arch=sm_80"));
}

TEST(SourceLists, AWordThatIsNeitherAFileNorAFlagIsRefused) {
  EXPECT_THROW(static_cast<void>(read_source_list(kFile + ",-DSIZES={1,2}")), InputError);
}

}  // namespace
}  // namespace ctc
