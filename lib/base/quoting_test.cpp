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

TEST(Identity, HidesTheNameButNotLongerWords) {
  const Identity ann{"ann", "/data/a.smith"};
  EXPECT_EQ(ann.hidden_in("ann_1 cannot write /data/a.smith"), "USER_1 cannot write ...");
  EXPECT_EQ((Identity{"root", "/root"}.hidden_in("the root of /root/a.c")), "the root of .../a.c");
}

TEST(Identity, LeavesOfAPathOnlyTheNameOfItsFile) {
  const Identity ann{"ann", "/data/u7"};
  for (const auto& [text, shown] : std::initializer_list<std::pair<const char*, const char*>>{
           {"/data/u7/acme/a.so /home/bob/b.c:3: no", ".../a.so .../b.c:3: no"},
           {"File \"/mnt/Acme Corp (new)/k.py\", line 2", "File \".../k.py\", line 2"},
           {"at /mnt/My Big Client/k.cu and more", "at .../k.cu and more"},
           {"no /srv/acme or ../acme/x here", "no ... or ... here"},
           {"in acme/src/k.cu:7 (libs/acme/libk.so.1)", "in .../k.cu:7 (.../libk.so.1)"},
           {"file:///srv/acme/k.cu -I/srv/acme PATH=/srv/a:/srv/b",
            "file:.../k.cu ... PATH=...:..."}})
    EXPECT_EQ(ann.hidden_in(text), shown);
}

TEST(Identity, LeavesOtherSlashesAlone) {
  const char* text =
      "1/2.5, T / N and/or </b> // https://example.org/a/b.html in /usr/lib/libc.so.6";
  EXPECT_EQ((Identity{"ann", "/data/u7"}.hidden_in(text)), text);
}

}  // namespace
}  // namespace ctc
