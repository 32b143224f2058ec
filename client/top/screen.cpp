#include "client/top/screen.hpp"

#include <sys/ioctl.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "client/characters.hpp"
#include "client/terminal.hpp"
#include "os/variables.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace trainctl::client {
namespace {

/// Long enough for the rest of an arrow key to follow its Escape, and short enough not to be felt.
constexpr int escape_delay_ms = 50;

// For the handler of crashes, which may not call curses.
termios modes_before;
std::array<char, 256> farewell;
std::size_t farewell_length = 0;

void restore_and_crash(int signal) {
  [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, farewell.data(), farewell_length);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Empty if the terminal lacks the capability.
std::string capability(std::string name) {
  const char* code = ::tigetstr(name.data());
  return code == nullptr ? "" : code;
}

void guard_against_crashes() {
  std::string codes;
  for (const char* name : {"sgr0", "cnorm", "rmkx", "rmcup"}) {
    const auto code = capability(name);
    codes += code.substr(0, code.find("$<"));  // The rest is a delay for curses to make.
  }
  farewell_length = codes.copy(farewell.data(), farewell.size());
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    std::signal(signal, restore_and_crash);
  }
}

/// A terminal that is newer than this machine's terminfo, as is usual over ssh, speaks xterm's codes.
void open_terminal() {
  const auto own = os::variable("TERM");
  for (std::string name : {own.c_str(), "xterm-256color", "xterm", "vt100"}) {
    if (name.empty() || ::newterm(name.data(), stdout, stdin) == nullptr) continue;
    if (!capability("cup").empty()) return;
    ::endwin();
    throw Error(Fault::usage, strf("`top` needs a terminal that can move its cursor, and TERM={} cannot; "
                                   "`trainctl status` works anywhere",
                                   name));
  }
  throw Error(Fault::usage,
              "`top` found no description of the terminal; install terminfo (Debian: ncurses-base), "
              "or name its folder in TERMINFO");
}

void follow_size() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
    ::resizeterm(size.ws_row, size.ws_col);
  }
  ::clearok(curscr, true);
}

void suspend() {
  ::endwin();
  struct sigaction ours{};
  struct sigaction usual{};
  usual.sa_handler = SIG_DFL;
  ::sigaction(SIGTSTP, &usual, &ours);
  std::raise(SIGTSTP);
  ::sigaction(SIGTSTP, &ours, nullptr);
  follow_size();
}

int key_of(int code) {
  switch (code) {
    case KEY_UP: return 'k';
    case KEY_DOWN: return 'j';
    case KEY_PPAGE: return page_up_key;
    case KEY_NPAGE: return ' ';
    case KEY_HOME: return 'g';
    case KEY_END: return 'G';
    case KEY_ENTER:
    case '\n':
    case '\r': return 'e';
    default: return code;
  }
}

/// The number of each colour pair is that of its Style.
void define_colours() {
  ::start_color();
  const short background = ::use_default_colors() == OK ? -1 : COLOR_BLACK;
  ::init_pair(static_cast<short>(Style::good), COLOR_GREEN, background);
  ::init_pair(static_cast<short>(Style::active), COLOR_CYAN, background);
  ::init_pair(static_cast<short>(Style::warning), COLOR_YELLOW, background);
  ::init_pair(static_cast<short>(Style::bad), COLOR_RED, background);
}

chtype attributes_of(Style style, bool has_colour) {
  if (style == Style::plain) return A_NORMAL;
  if (style == Style::strong) return A_BOLD;
  if (style == Style::faint) return A_DIM;
  if (has_colour) return static_cast<chtype>(COLOR_PAIR(static_cast<int>(style)));
  return style >= Style::warning ? A_BOLD : A_NORMAL;
}

}  // namespace

// The signals are taken first, so that curses installs no handlers of its own.
Screen::Screen()
    : signals_({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGVTALRM,
                SIGWINCH, SIGTSTP, SIGCONT}) {
  use_utf8();
  ::tcgetattr(STDIN_FILENO, &modes_before);
  open_terminal();
  guard_against_crashes();
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::typeahead(-1);
  ::set_escdelay(escape_delay_ms);
  has_colour_ = wants_colour() && ::has_colors();
  if (has_colour_) define_colours();
  follow_size();
}

Screen::~Screen() { ::endwin(); }

Size Screen::size() const {
  return {static_cast<std::size_t>(std::max(LINES, 1)), static_cast<std::size_t>(std::max(COLS, 1))};
}

void Screen::draw(const Frame& frame) const {
  const auto [rows, columns] = size();
  ::werase(stdscr);
  for (std::size_t row = 0; row < std::min(rows, frame.lines.size()); ++row) {
    const auto& line = frame.lines[row];
    const bool is_inverted = std::ranges::count(frame.inverted, row) > 0;
    const auto put = [](const std::string& text, chtype attributes) {
      ::wattrset(stdscr, static_cast<int>(attributes));
      ::waddstr(stdscr, text.c_str());
    };
    ::wmove(stdscr, static_cast<int>(row), 0);
    for (const auto& [text, style] : line.spans()) {
      // Inverted, a bar would look full where it is empty.
      const bool is_bar = text.starts_with("█") || text.starts_with("░");
      put(simplified(text), is_inverted && !is_bar ? A_REVERSE : attributes_of(style, has_colour_));
    }
    if (is_inverted) put(std::string(columns - std::min(columns, line.width()), ' '), A_REVERSE);
  }
  ::wrefresh(stdscr);
}

Input Screen::wait(int other, Millis timeout) {
  // Not poll, which cannot wait for every kind of terminal on macOS.
  fd_set ready;
  FD_ZERO(&ready);
  for (const int fd : {STDIN_FILENO, signals_.fd(), other}) FD_SET(fd, &ready);
  timeval limit{timeout.count() / 1000, static_cast<suseconds_t>(timeout.count() % 1000 * 1000)};
  const bool has_keys = ::select(std::max(signals_.fd(), other) + 1, &ready, nullptr, nullptr, &limit) > 0 &&
                        FD_ISSET(STDIN_FILENO, &ready);
  while (const auto signal = signals_.take()) {
    if (*signal == SIGTSTP) {
      suspend();
    } else if (*signal == SIGWINCH || *signal == SIGCONT) {
      follow_size();
    } else {
      return {.signal = *signal};
    }
  }
  // A process gets no SIGHUP from a terminal that is not its controlling terminal.
  if (int waiting = 0; has_keys && ::ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0) return {.signal = SIGHUP};
  if (termios modes{}; ::tcgetattr(STDOUT_FILENO, &modes) != 0) return {.signal = SIGHUP};
  Input input;
  for (int code = ::wgetch(stdscr); code != ERR; code = ::wgetch(stdscr)) {
    if (code != KEY_RESIZE) input.keys.push_back(key_of(code));
  }
  return input;
}

}  // namespace trainctl::client
