#include "terminal.h"

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>
#include <mutex>

#include "messages.h"

namespace camfgp {
namespace {

const Stopwatch kProcessStopwatch;
std::atomic<double> first_stop_request_seconds = INFINITY;  // a signal handler may run on any thread

// A signal often arrives twice, through the process and its group, so only a Ctrl-C over 1 s later forces an exit.
void request_stop(int signal_number) {
  const double now = kProcessStopwatch.get_elapsed_seconds();
  if (now < first_stop_request_seconds) first_stop_request_seconds = now;
  if (signal_number == SIGINT && now > first_stop_request_seconds + 1) _exit(128 + SIGINT);
}

void install_stop_handlers() {
  for (const int signal_number : {SIGINT, SIGTERM}) std::signal(signal_number, request_stop);
  if (std::signal(SIGHUP, request_stop) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // preserves nohup's disposition
}

bool is_stop_requested() {
  static std::once_flag handlers_installed;
  std::call_once(handlers_installed, install_stop_handlers);
  return std::isfinite(first_stop_request_seconds.load());
}

bool is_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

void clear_status_line() {
  if (is_terminal()) std::cerr << "\r\033[K";
}

ProgressCallbacks make_terminal_callbacks(bool is_output_enabled, bool is_quiet) {
  if (!is_output_enabled) return {.is_stop_requested = is_stop_requested};
  return {.log_message =
              [](const std::string& line) {
                clear_status_line();
                std::cerr << spell_options_as_flags(line) << '\n';
              },
          .update_status =
              [is_quiet, update_stopwatch = Stopwatch()](const std::string& line) mutable {
                if (is_quiet || update_stopwatch.get_elapsed_seconds() < (is_terminal() ? 0.2 : 10)) return;
                update_stopwatch = {};
                clear_status_line();
                std::cerr << line << (is_terminal() ? "" : "\n");
              },
          .is_stop_requested = is_stop_requested};
}

}  // namespace camfgp
