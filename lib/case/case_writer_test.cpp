#include "case/case_writer.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/scratch_folder.h"
#include "case/case_reader.h"

namespace ctc {
namespace {

TEST(CaseWriter, WritesEveryFieldAsItWasRead) {
  const Json original = parse_json(R"({
    "format": "ctc-conform/case", "version": 1, "name": "n", "description": "d", "source": "s",
    "license": "l", "log_probs": [[[0.1, "-inf", 1e-300], ["nan", 2, 3]]], "layout": "NTC",
    "labels": [[0]], "input_lengths": [1], "blank": 2, "reduction": "mean", "zero_infinity": true,
    "grad_output": [-2], "call": {"dtype": ["float64", "float16"], "label_width": 3},
    "expect": {"loss": ["inf"], "gradient": [[[1, 2, 3], [4, 5, 6]]], "tolerance": 0.5},
    "preceded_by": [{"name": "p", "logits": [[[1]]], "labels": [[7]], "expect": {"invalid": true}}]})");
  EXPECT_EQ(case_json(parse_case(pretty_json(original), "a.json")), original);
}

TEST(CaseWriter, LargeArraysKeepEveryBitInANpyFile) {
  const ScratchFolder folder;
  const Case large = parse_case(
      R"({"logits": {"shape": [2, 90, 30], "fill": "normal", "scale": 0.1}, "layout": "NTC",
          "labels": [[1], [2]]})",
      "a.json");
  write_case(large, folder.path() / "a.json");
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "a.0.npy"));
  EXPECT_EQ(read_case(folder.path() / "a.json").problem.input, large.problem.input);
}

}  // namespace
}  // namespace ctc
