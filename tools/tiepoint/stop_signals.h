#pragma once

#include <functional>
#include <stop_token>

namespace tiepoint::cli {

// On SIGINT, SIGTERM or SIGHUP, a thread of its own asks the token to stop, calls `last_words`, and
// ends the process by that signal. So nothing waits for a long step. Call it before any other
// thread starts, and once.
std::stop_token StopOnSignals(std::function<void()> last_words);

}  // namespace tiepoint::cli
