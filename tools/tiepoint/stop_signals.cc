#include "stop_signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>

namespace tiepoint::cli {

std::stop_token StopOnSignals(std::function<void()> last_words) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // As `nohup` asks.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source source;
  std::thread([signals, source, last_words = std::move(last_words)]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
    last_words();
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
    std::_Exit(128 + signal);  // The first process of a container is immune to its own signals.
  }).detach();
  return source.get_token();
}

}  // namespace tiepoint::cli
