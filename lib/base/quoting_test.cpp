#include "base/quoting.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/identity.h"
#include "base/scratch_folder.h"
#include "base/text.h"

namespace ctc {
namespace {

TEST(Quoting, MarkupHasNoTagQuoteOrCharacterThatXmlForbids) {
  EXPECT_EQ(markup_text("</script>\"'&\x01\xEF\xBF\xBF\xED\xA0\x80 é"),
            R"(&lt;/script&gt;&quot;&#39;&amp;\x01\xef\xbf\xbf\xed\xa0\x80 é)");
}

TEST(Quoting, MarksThatReorderALineAreShown) {
  EXPECT_EQ(printable("a\u202Eb\u2028"), R"(a\xe2\x80\xaeb\xe2\x80\xa8)");
}

TEST(Quoting, CodeIsFencedByMoreBackticksThanItHolds) {
  EXPECT_EQ(code_span("a"), "`a`");
  EXPECT_EQ(code_span("`a``\n"), "``` `a``\\n ```");
  EXPECT_EQ(code_block("```\n\x1b[0m", "text"), "````text\n```\n\\x1b[0m\n````");
}

TEST(Quoting, BashReadsEveryByteBack) {
  std::string every_byte = "$(touch x) `y` \\n ";
  for (int byte = 1; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  ScratchFolder folder;
  for (const std::string& text : {every_byte, std::string("~ \"$HOME\"!"), std::string()}) {
    const std::string echoed = folder.path() / "echoed";
    const std::string line = shell_command({"printf", "%s", text}) + " >" + shell_word(echoed);
    EXPECT_EQ(printable(line), line);
    ASSERT_EQ(std::system(("bash " + shell_word(folder.write("line.sh", line))).c_str()), 0);
    EXPECT_EQ(read_file(echoed), text);
  }
}

TEST(Quoting, PythonStringStaysOnOneLine) {
  EXPECT_EQ(python_string(R"(é "a" \)"), R"("é \"a\" \\")");
  EXPECT_EQ(python_string("é\n"), R"(b"\xc3\xa9\n".decode(errors="surrogateescape"))");
}

TEST(Identity, HidesHomesAndTheNameButNotLongerWords) {
  const Identity ann{"ann", "/data/u7"};
  EXPECT_EQ(ann.hidden_in("/data/u7/a.so /data/u77 /home/bob/b.c:3 /scratch/ann_1 cannot"),
            "~/a.so /data/u77 ~/b.c:3 /scratch/USER_1 cannot");
  EXPECT_EQ(ann.abbreviated("/data/u7/x/../a.so"), "~/a.so");
  EXPECT_EQ(ann.abbreviated("/data/u77/a.so"), "/data/u77/a.so");
  EXPECT_EQ((Identity{"root", "/root"}.hidden_in("the root of /root/a")), "the root of ~/a");
}

}  // namespace
}  // namespace ctc
