#include "logs/lines.hpp"

#include <algorithm>
#include <array>
#include <bitset>

#include <re2/re2.h>
#include <re2/set.h>

#include "base/text.hpp"
#include "logs/clean.hpp"
#include "logs/scanner.hpp"

namespace trainctl::logs {
namespace {

using Role = Line::Role;

// What a line looks like by itself, once its prefixes are gone.
// clang-format off
enum class Shape : std::uint8_t {
  ipython_header, link, ignored, frame, excerpt, numbered, stack, exception, failure, remark, level, python_warning,
  parallel, progress, bar, summary, alarm, count };
constexpr std::array<const char*, static_cast<std::size_t>(Shape::count)> shape_patterns{
  R"(^\w+ +Traceback \(most recent call last\))",
  R"(^(?:During handling of the above exception|The above exception was the direct cause|Original Traceback|Caused by))",
  R"(^Exception ignored (?:in|on))",
  R"(^File ".*", line \d+)",
  // IPython's arrow, Rich's box, a compiler's gutter, `set -x`, and statements that only source code has.
  R"(^(?:-+> *\d+ |\xE2\x94\x82|\d+ \| |\++ |raise \w|except \w|assert \w|warnings\.warn\(|print\(|if .*:$))",
  R"(^\d+(?: |$))",
  R"(^(?:frame #\d|\[bt\] \(|@ +0x|#\d+ +0x|\d+ +\S+ +0x0000|at [\w.$<>]+\(|\S+\(\S*\+0x\w+\) ?\[0x))",
  R"(^(?:\w+\.)*_?(?:[A-Z]\w*)?(?:Error|Exception|Interrupt|StopIteration|EnforceNotMet)(?::|$| \(|\([\w.]+\):))",
  R"(OP_REQUIRES failed|\b(?:ERROR|FATAL|CRITICAL|Fatal)\b)",
  R"(\wWarning: |^\W*(?i:warning|note|hint|tip)\b|: (?:warning|note)\b)"
  R"(|^\[?[IW]\d{3,4} |^\[?[IW][ :]\S+:\d+|^(?:\d\. )?(?:If |Please |To avoid |Try |Consider |For debugging |Make sure |Compile with ))",
  R"(\b(?:WARN|WARNING|INFO|DEBUG|Warning|Info)\b)",
  R"(:\d+: \w*Warning: )",
  R"(^Exception in thread|^Process \S+-\d+:|ChildFailedError|exits with return code|^mpirun |^srun: |terminated with the following error)",
  R"(\d%\||\d/\d+ +\[|\d[mu]?s/step|^\[\d+\] +\S.*: ?\d|^learn: \d|\b(?i:epoch|step|iter|iteration|batch)[ :=#\[]+\d|(?i:loss)['" :=]+\d)",
  R"(%\||it/s|s/it)",
  // Experiment trackers print the last metrics as the job exits.
  R"(^(?:wandb:|COMET |\[neptune\]|ClearML|swanlab:))",
  R"((?i:error|fatal|fail|exception|what\(\)|panic|abort|cannot|can.t|could ?n.t|could not|unable|refused)|^\[?[EF][\d ])",
};
// clang-format on

struct Patterns {
  Patterns() {
    for (const char* pattern : shape_patterns) shapes.Add(pattern, nullptr);
    shapes.Compile();
  }

  RE2::Set shapes{RE2::Latin1, RE2::UNANCHORED};
  // torchrun, also behind the name of its node or its task, mpirun, Ray, srun --label and pdsh.
  RE2 rank{R"((?:[\w./-]*\d[\w./-]*:? )?(?:\[(?:rank ?|default)\d+\]: ?)+)"
           R"(|\[\d+,\d+\](?:<std\w+>)?: ?|\([^()]*pid=\d+[^)]*\) | ?\d{1,4}: )"
           R"(|(?:(?:\d+\.){3}|(?:worker|node|host)[\w-]*)\d+: )",
           RE2::Latin1};
  // A timestamp, the heading that glog-style loggers give each line of an error, or the margin of an exception group or
  // of Docker Compose.
  RE2 time{R"(\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?:? ?(?:- )?|E\d{4} [\d:.]+ +\d+ \S+\.py:\d+\] )"
           R"(|\[\d\d:\d\d:\d\d\] |(?:[a-z][\w.-]*-\d+)? +\| )",
           RE2::Latin1};
  // What a logger puts before each line that it passes on, from a child process or from a traceback of its own.
  RE2 heading{R"((?:(?:[\w.]+ - )?(?:\[(?:INFO|ERROR)[^\]]*\] ?|\| (?:INFO|ERROR) +\| \S+ - )"
              R"(|(?:INFO|ERROR)(?: \d\d-\d\d [\d:]+ \S+\] | - (?:[\w.]+ - )?|:[\w.]+:|:? )))+(?:\[rank\d+\]: )?)",
              RE2::Latin1};
  // What stands before the start of a traceback, or before a frame with its indentation. A prefix ends in no word.
  RE2 margin{
      R"((\S.{0,120}?[^A-Za-z ] +?)(?:Traceback \(most recent call last\):|  File "[^"]+", line \d+(?:, in \S+)?)$)",
      RE2::Latin1};
  // Ranks that share a log print an exception straight after another's line of source, and a wrapper may join the lines
  // of a whole traceback.
  RE2 glued_exception{R"((?:raise [\w.]+\((?:.*\)| )?|.*File "[^"]+", line \d+, in .*[ )^]))"
                      R"(((?:[a-z_]\w*\.)*[A-Z]\w*(?:Error|Exception)(?:: .*)?))",
                      RE2::Latin1};
  RE2 quoted_exception{R"([\]:|-] ((?:\w+\.)*[A-Z]\w*(?:Error|Exception): .*))", RE2::Latin1};
  RE2 counter{R"((\d+/\d+|(?i:epoch|step|iter|iteration|batch)[ :=#\[]+\d+))", RE2::Latin1};
};

const Patterns& patterns() {
  static const Patterns instance;
  return instance;
}

bool remove_prefix(std::string& text, const RE2& prefix) {
  re2::StringPiece rest(text);
  if (!RE2::Consume(&rest, prefix)) return false;
  text.erase(0, text.size() - rest.size());
  return true;
}

std::string counters_in(const std::string& text) {
  std::string counters;
  re2::StringPiece rest(text);
  for (std::string counter; RE2::FindAndConsume(&rest, patterns().counter, &counter);) counters.append(counter) += ' ';
  return counters.empty() ? text : counters;
}

/// The length of what `text` starts with, if that is `margin` apart from its numbers; otherwise 0.
std::size_t length_of_margin(std::string_view text, std::string_view margin) {
  const auto skip = [](std::string_view& rest) {
    rest.remove_prefix(is_digit(rest[0]) ? std::min(rest.find_first_not_of("0123456789"), rest.size()) : 1);
  };
  auto rest = text;
  for (; !margin.empty(); skip(margin), skip(rest)) {
    if (rest.empty() || (rest[0] != margin[0] && !(is_digit(rest[0]) && is_digit(margin[0])))) return 0;
  }
  return text.size() - rest.size();
}

/// Gives each line its role, which depends on the lines before it.
class LineReader {
 public:
  void add(std::string text) {
    Line line;
    for (int round = 0; round < 2; ++round) {
      line.parallel = remove_prefix(text, patterns().rank) || line.parallel;
      if (!remove_prefix(text, patterns().time)) break;
    }
    const bool passes_on_exception = remove_heading(text);
    remove_margin(text);
    if (const auto glued = glued_exception_in(text); !glued.empty()) {
      add_bare(text.substr(0, text.size() - glued.size()), line, false);
      text = glued;
    }
    add_bare(text, std::move(line), passes_on_exception);
  }

  std::vector<Line> finish() {
    // IPython names the exception first, which is all there is of a traceback that was cut short.
    if (ipython_header_ < lines_.size()) {
      auto& header = lines_[ipython_header_];
      header.text.resize(header.text.find(' '));
      header.role = Role::exception;
    }
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (lines_[i].role == Role::exception) join_wrapped(i);
    }
    return std::move(lines_);
  }

 private:
  using Shapes = std::bitset<shape_patterns.size()>;

  /// For a line without its prefixes.
  void add_bare(const std::string& text, Line line, bool passes_on_exception) {
    const auto indent = text.find_first_not_of(' ');
    if (indent == std::string::npos) return;
    line.text = text.substr(indent);
    shapes_ = shapes_of(line.text);
    // A logger's level counts only where loggers put it.
    if (line.text.size() > heading_length && (is(Shape::level) || is(Shape::failure))) {
      const auto heading = shapes_of(line.text.substr(0, heading_length));
      for (const auto shape : {Shape::level, Shape::failure}) shapes_[index_of(shape)] = heading[index_of(shape)];
    }

    line.role = role_at(indent);
    if (passes_on_exception && line.role == Role::remark) line.role = Role::plain;
    line.parallel = line.parallel || is(Shape::parallel);
    line.alarming = is(Shape::alarm);
    follow_traceback(line);
    if (is(Shape::progress) && (line.role == Role::plain || line.role == Role::remark) && !is(Shape::failure) &&
        !is(Shape::summary)) {
      line.step = counters_in(line.text);
      line.is_bar = is(Shape::bar);
    }
    if (std::string quoted; is(Shape::failure) && RE2::PartialMatch(line.text, patterns().quoted_exception, &quoted)) {
      line.readings.push_back(std::move(quoted));
    }
    source_follows_ = is(Shape::frame) && indent == 0 && line.text.find(", in ") != std::string::npos;
    if (is(Shape::frame) || is(Shape::python_warning)) quoting_beyond_ = indent;
    lines_.push_back(std::move(line));
  }

  static std::size_t index_of(Shape shape) { return static_cast<std::size_t>(shape); }
  [[nodiscard]] bool is(Shape shape) const { return shapes_[index_of(shape)]; }

  Shapes shapes_of(const std::string& text) {
    Shapes shapes;
    patterns().shapes.Match(text, &hits_);
    for (const int hit : hits_) shapes.set(static_cast<std::size_t>(hit));
    return shapes;
  }

  /// Takes a logger's heading off the lines of a traceback. An exception that comes alone may have been caught, so it
  /// keeps its heading; the result tells of that case.
  bool remove_heading(std::string& text) {
    re2::StringPiece rest(text);
    if (!RE2::Consume(&rest, patterns().heading)) return false;
    const auto length = text.size() - rest.size();
    const auto message = text.substr(std::min(text.find_first_not_of(' ', length), text.size()));
    const auto shapes = shapes_of(message);
    const bool is_exception = shapes[index_of(Shape::exception)];
    if (message.starts_with("Traceback (most") || shapes[index_of(Shape::frame)] || shapes[index_of(Shape::link)])
      lines_to_unwrap_ = lines_of_a_frame;
    if (lines_to_unwrap_ == 0) return is_exception;
    lines_to_unwrap_ = is_exception ? 0 : lines_to_unwrap_ - 1;
    text.erase(0, length);
    return false;
  }

  /// Takes any other prefix off the lines of a traceback. Its first line or one of its frames shows what the prefix is.
  void remove_margin(std::string& text) {
    text.erase(0, length_of_margin(text, margin_));
    const bool is_first = text.ends_with("last):");
    std::string margin;
    if ((!is_first && !contains(text, "  File \"")) || !RE2::FullMatch(text, patterns().margin, &margin) ||
        is_said_in_passing(margin))
      return;
    // What stands before the first line may be a message, and no prefix at all.
    if (!is_first) text.erase(0, margin.size());
    margin_ = std::move(margin);
  }

  /// The exception that ends a line of source or a joined traceback; empty if there is none.
  std::string glued_exception_in(const std::string& text) {
    const auto bare = trim(text);
    if (!bare.starts_with("raise ") && !contains(bare, "File \"")) return "";
    const std::string line(bare);
    std::string glued;
    return RE2::FullMatch(line, patterns().glued_exception, &glued) && !is_said_in_passing(line) ? glued : "";
  }

  /// A traceback that is logged as a warning is of an error that the job got past. Wrappers pass all on as INFO.
  bool is_said_in_passing(const std::string& text) {
    const auto shapes = shapes_of(text.substr(0, heading_length));
    return shapes[index_of(Shape::remark)] || (shapes[index_of(Shape::level)] && !contains(text, "INFO"));
  }

  Role role_at(std::size_t indent) {
    if (quoting_beyond_ != none && indent > quoting_beyond_) return Role::source;
    quoting_beyond_ = none;
    if (is(Shape::frame) || is(Shape::excerpt) || (ipython_header_ != none && is(Shape::numbered))) return Role::source;
    if (is(Shape::exception)) return ignoring_ ? Role::remark : Role::exception;
    // Where the indentation is lost, the line under a frame is still its source.
    if (source_follows_) return Role::source;
    if (is(Shape::stack)) return Role::stack;
    return (is(Shape::remark) || is(Shape::level)) && !is(Shape::failure) ? Role::remark : Role::plain;
  }

  void follow_traceback(Line& line) {
    if (line.role == Role::source) return;
    if (is(Shape::ipython_header)) ipython_header_ = lines_.size();
    linked_ = linked_ || is(Shape::link);
    ignoring_ = ignoring_ || is(Shape::ignored);
    if (!is(Shape::exception)) return;
    line.chained = linked_;
    linked_ = ignoring_ = false;
    ipython_header_ = none;
    margin_.clear();
  }

  /// A message is wrapped at a space by a program, and anywhere by a terminal.
  void join_wrapped(std::size_t first) {
    std::string at_spaces = lines_[first].text;
    std::string anywhere = at_spaces;
    for (auto i = first + 1; i < std::min(lines_.size(), first + 4) && lines_[i].role == Role::plain; ++i) {
      at_spaces.append(" ").append(lines_[i].text);
      anywhere += lines_[i].text;
    }
    if (at_spaces == anywhere) return;
    lines_[first].readings.push_back(std::move(at_spaces));
    lines_[first].readings.push_back(std::move(anywhere));
  }

  static constexpr std::size_t none = std::string::npos;
  static constexpr std::size_t heading_length = 90;
  static constexpr int lines_of_a_frame = 10;

  std::vector<Line> lines_;
  std::vector<int> hits_;
  Shapes shapes_;
  std::size_t quoting_beyond_ = none;  ///< Lines indented further than this are source code.
  std::size_t ipython_header_ = none;  ///< While within IPython's traceback.
  int lines_to_unwrap_ = 0;            ///< While within a traceback behind a logger's headings.
  std::string margin_;                 ///< While within a traceback behind another prefix.
  bool source_follows_ = false;
  bool linked_ = false;
  bool ignoring_ = false;
};

}  // namespace

std::vector<Line> read_lines(std::string_view bytes) {
  LineReader reader;
  for (auto& text : split_and_clean(bytes)) reader.add(std::move(text));
  return reader.finish();
}

}  // namespace trainctl::logs
