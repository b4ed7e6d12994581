#include "base/fail.h"

#include <gmock/gmock.h>

#include "base/multiline_error.h"

namespace tiepoint::test {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

// Returns a function that throws `error` from inside WithErrorSubject().
template <class Exception>
auto ThrowingIn(const char* subject, const Exception& error) {
  return [=] { WithErrorSubject(subject, [&] { throw error; }); };
}

TEST(WithErrorSubject, PrefixesTheMessageAndKeepsTheType) {
  struct ModulesOwnError : Error {
    using Error::Error;
  };
  EXPECT_THAT(ThrowingIn("a.jpg", Error("bad")), ThrowsMessage<Error>(StrEq("a.jpg: bad")));
  EXPECT_THAT(ThrowingIn("a.jpg", DeviceMemoryError("full")),
              ThrowsMessage<DeviceMemoryError>(StrEq("a.jpg: full")));
  EXPECT_THAT([] { WithErrorSubject("a.jpg", ThrowingIn("its mask", ModulesOwnError("bad"))); },
              ThrowsMessage<ModulesOwnError>(StrEq("a.jpg: its mask: bad")));
}

TEST(WithErrorSubject, LeavesInterruptionsAndOptionErrorsAsTheyAre) {
  EXPECT_THAT(ThrowingIn("a.jpg", Interrupted()), ThrowsMessage<Interrupted>(StrEq("interrupted")));
  EXPECT_THAT(ThrowingIn("a.jpg", OptionError("ratio is 2")),
              ThrowsMessage<OptionError>(StrEq("ratio is 2")));
}

TEST(WithErrorSubject, EscapesTheSubjectOfAMessageThatIsPrintedAsItIs) {
  EXPECT_THAT(ThrowingIn("a\x1B.jpg", MultilineError<Error>("bad", "\nmore")),
              ThrowsMessage<MultilineError<Error>>(StrEq("a\\x1b.jpg: bad\nmore")));
}

}  // namespace
}  // namespace tiepoint::test
