// Lines that a script prints itself: "Epoch [3/10], Step [40/900], Loss: 1.2".
#include "logs/reading.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "logs/scanner.hpp"

namespace trainctl::logs {
namespace {

constexpr std::size_t most_metrics = 16;
constexpr std::size_t longest_name = 40;
constexpr std::int64_t most_stages = 30;

bool starts_with_any(std::string_view word, Words starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
}

/// Names that are a metric even with only a space before the number.
bool is_metric_word(std::string_view word) {
  return contains(word, "loss") || word.ends_with("acc") || word.ends_with("accuracy") || word.starts_with("acc@") ||
         is_among(word, {"lr", "ppl", "perplexity", "f1", "auc", "mse", "mae", "rmse", "reward", "grad_norm"});
}

bool is_validation_word(std::string_view word) {
  return is_among(word, {"val", "dev", "test", "testing"}) || starts_with_any(word, {"valid", "eval"});
}

std::string next_word(Scanner& scanner) {
  while (!scanner.done() && !is_letter(scanner.peek())) ++scanner.at;
  return lower(scanner.letters());
}

struct Count {
  double value = 0;
  std::optional<std::int64_t> total;
  bool is_whole = true;
};

/// "3", "3/10", "3 of 10" or "1.25"; not the start of a date or of a file's name.
std::optional<Count> read_count(Scanner& outer) {
  Scanner scanner = outer;
  const auto whole = scanner.integer();
  if (!whole) return std::nullopt;
  Count count{static_cast<double>(*whole)};
  if (scanner.peek() == '.' && is_digit(scanner.peek(1))) {
    scanner = outer;
    count = {scanner.number().value_or(0), std::nullopt, false};
    if (std::isnan(count.value) || count.value >= Scanner::largest_count) return std::nullopt;
  }
  Scanner further = scanner;
  further.skip();
  if (further.take("/") || further.take("of ") || further.take("out of ")) {
    further.skip();
    count.total = further.integer();
    if (count.total) scanner = further;
  }
  const char next = scanner.peek();
  const char after = scanner.peek(1);
  const bool goes_on = is_alnum(after);
  if (is_letter(next) || next == '_' || (goes_on && (next == '/' || next == '.' || next == '-'))) return {};
  if (count.total && (*count.total == 0 || count.value > static_cast<double>(*count.total))) return std::nullopt;
  outer = scanner;
  return count;
}

class PlainReader {
 public:
  explicit PlainReader(std::string_view line) : scanner_{line} {}

  Reading read(bool is_label) {
    while (!scanner_.done()) {
      const char c = scanner_.peek();
      if (is_letter(c) || c == '_') {
        read_word();
      } else if (c == '[') {
        read_bracket();
      } else {
        ++scanner_.at;
        if (c != ' ') previous_.clear();
      }
    }
    if (!is_label) judge();
    return std::move(reading_);
  }

 private:
  void read_word() {
    const auto start = scanner_.at;
    const char before = start > 0 ? scanner_.text[start - 1] : ' ';
    const auto continues = [&](char c) {
      return is_alnum(c) || c == '_' || c == '@' || ((c == '/' || c == '-') && is_letter(scanner_.peek(1)));
    };
    while (continues(scanner_.peek())) ++scanner_.at;
    auto word = lower(scanner_.text.substr(start, scanner_.at - start));
    const bool stands_alone = before != '/' && before != '.' && !is_digit(before) &&
                              (before != '-' || start < 2 || scanner_.text[start - 2] != '-');
    const bool taken = stands_alone && (read_counter(word, start) || read_metric(word));
    ++words_;
    previous_ = taken ? std::string() : std::move(word);
  }

  bool read_counter(std::string_view word, std::size_t start) {
    // timm writes "Train: 3 [ 40/900 (  4%)]".
    Scanner timm = scanner_;
    const bool is_epoch = is_among(word, {"epoch", "ep", "epochs", "train_epoch"}) ||
                          (word == "train" && timm.take(": ") && timm.integer() && timm.take(" ["));
    if (!is_epoch && !is_among(word, {"step", "iter", "iteration", "it", "itr", "batch", "global_step", "train_step",
                                      "update", "num_updates", "steps", "iters", "batches", "batch_idx", "episode"})) {
      return false;
    }
    Scanner ahead = scanner_;
    ahead.take("(train)");
    ahead.skip(" :=#[('\"");
    const auto count = read_count(ahead);
    if (!count) return false;
    const bool is_quoted = scanner_.peek() == '\'' || scanner_.peek() == '"';
    scanner_ = ahead;
    if (is_among(previous_, {"best", "from", "every", "last", "start", "warmup", "max", "total", "per", "until"}))
      return true;
    if (word.ends_with('s') && word != "num_updates" && !count->total) return true;
    if (is_epoch && !reading_.epoch) {
      reading_.epoch = count->value;
      reading_.epochs = count->total;
      reading_.epochs_done = !count->is_whole && (is_quoted || count->total);
      epoch_at_ = start;
      epoch_word_ = words_;
    } else if (!is_epoch && count->is_whole && (!reading_.step || (count->total && !reading_.total))) {
      set_step(*count, start);
    }
    return true;
  }

  void set_step(const Count& count, std::size_t start) {
    reading_.step = static_cast<std::int64_t>(count.value);
    reading_.total = count.total;
    step_at_ = start;
    after_step_ = scanner_;
    in_brackets_ = false;
  }

  /// "[40/900]" and "[640/60000 (1%)]", with no word to say what they count.
  void read_bracket() {
    const auto start = scanner_.at++;
    Scanner ahead = scanner_;
    ahead.skip();
    const auto count = read_count(ahead);
    if (!count || !count->total || !count->is_whole || (ahead.peek() != ']' && !ahead.take(" ("))) return;
    scanner_ = ahead;
    if (starts_with_any(previous_, {"acc", "correct", "rank", "gpu", "fold", "trial"})) return;
    if (reading_.step && (!in_brackets_ || reading_.epoch)) return;
    if (reading_.step) {
      reading_.epoch = static_cast<double>(*reading_.step);
      reading_.epochs = reading_.total;
    }
    set_step(*count, start);
    in_brackets_ = true;
  }

  bool read_metric(std::string word) {
    Scanner ahead = scanner_;
    ahead.skip("'\" ");
    const bool is_pair = ahead.take("=") || ahead.take(":");
    ahead.skip("'\" ");
    if (word == "eta") {
      reading_.left = ahead.duration();
      return false;
    }
    if (!ahead.take("tensor(") && !ahead.take("np.float32(") && !ahead.take("np.float64(")) ahead.take("is ");
    const auto value = ahead.number();
    if (!value || (!is_pair && !is_metric_word(word))) return false;
    const char next = ahead.peek();
    if (is_letter(next) || (is_digit(ahead.peek(1)) && contains(":/-.", {&next, 1}))) return false;
    scanner_ = ahead;
    if (word == "is") word = previous_;
    if (word == "v_num") reading_.from_zero = true;
    if (word.empty() || word.size() > longest_name || reading_.metrics.size() == most_metrics ||
        is_among(word, {"v_num", "train", "rank", "pid"})) {
      return true;
    }
    const bool qualified = is_validation_word(previous_) || is_among(previous_, {"train", "training", "best", "min"});
    reading_.metrics.push_back({qualified ? previous_ + '_' + word : word, *value});
    return true;
  }

  /// Drops what only looks like progress.
  void judge() {
    const auto line = scanner_.text;
    const bool measures = std::ranges::any_of(
        reading_.metrics, [](const Metric& metric) { return metric.name != "lr" && is_metric_word(metric.name); });
    if (!measures && !reading_.step && !reading_.epoch) reading_.metrics.clear();
    if (!reading_.step && !reading_.epoch && reading_.metrics.empty()) return;
    if (contains(line, "Namespace(") || contains(line, "Error: ")) {
      reading_ = {};
      return;
    }
    if (reading_.step && !measures) {
      after_step_.skip();
      const bool is_stage = after_step_.take(": ") && is_letter(after_step_.peek()) && !reading_.epoch &&
                            reading_.metrics.empty() && reading_.total.value_or(0) <= most_stages;
      const bool is_alone =
          words_ == (reading_.epoch ? 2 : 1) && after_step_.done() && !contains(line, "=") && !contains(line, ":");
      if (is_stage || (in_brackets_ && !reading_.epoch) || (!reading_.total && !is_alone)) {
        reading_.step = reading_.total = std::nullopt;
      }
    }
    // "Epoch 3" heads an epoch, but "epoch: 3" is as likely a line of the job's settings.
    const bool is_heading =
        epoch_word_ == words_ - 1 && words_ <= 3 && line.substr(epoch_at_).find_first_of("=:\"'") > 6;
    if (!reading_.step && !reading_.epochs && !measures && !is_heading) reading_.epoch.reset();
    if (!reading_.step && !reading_.epoch && !measures) reading_.metrics.clear();
    const auto lead = reading_.step ? step_at_ : (reading_.epoch ? epoch_at_ : line.find(':'));
    reading_.aside = names_other_work(line.substr(0, measures || !reading_.step ? lead : line.size()));
    reading_.named = true;
  }

  Scanner scanner_;
  Scanner after_step_;
  Reading reading_;
  std::string previous_;  ///< The word just before, if only spaces came between.
  std::size_t step_at_ = 0;
  std::size_t epoch_at_ = 0;
  int words_ = 0;
  int epoch_word_ = -1;
  bool in_brackets_ = false;
};

}  // namespace

Reading read_plain(std::string_view line, bool is_label) { return PlainReader(line).read(is_label); }

bool Reading::has_loss() const {
  return std::ranges::any_of(metrics, [](const Metric& metric) { return is_training_loss(metric.name); });
}

bool names_other_work(std::string_view text) {
  Scanner scanner{text};
  bool is_first = true;
  for (auto word = next_word(scanner); !word.empty(); word = next_word(scanner), is_first = false) {
    // Part of a path or of a logger's name.
    const auto start = scanner.at - word.size();
    if (start > 0 && (text[start - 1] == '/' || text[start - 1] == '_')) continue;
    if (scanner.peek() == '/' || scanner.peek() == '_' || scanner.rest().starts_with(".py")) continue;
    if (is_validation_word(word)) {
      Scanner ahead = scanner;
      if (scanner.peek() != ' ' || !is_metric_word(next_word(ahead))) return true;
    } else if ((is_first && is_among(word, {"map", "filter", "class", "dl"})) ||
               starts_with_any(
                   word,
                   {"download",   "upload",   "fetch",      "loading",  "saving",   "writing",  "reading",  "generat",
                    "tokeniz",    "extract",  "resolving",  "predict",  "sanity",   "scanning", "caching",  "preproc",
                    "prepar",     "convert",  "encoding",   "infer",    "sampling", "casting",  "creating", "computing",
                    "packing",    "grouping", "truncating", "applying", "building", "install",  "copying",  "indexing",
                    "flattening", "shard",    "finding",    "mapping",  "filtering"})) {
      return true;
    }
  }
  return false;
}

bool names_training(std::string_view text) {
  Scanner scanner{text};
  for (auto word = next_word(scanner); !word.empty(); word = next_word(scanner)) {
    if (starts_with_any(word, {"train", "epoch", "step", "iter", "fit", "fine", "optimi"})) return true;
  }
  return false;
}

bool is_loss(std::string_view name) {
  return contains(name, "loss") && !mentions_any(name, {"best", "min_", "lowest", "scal", "weight", "coef", "lambda",
                                                        "prev", "target", "thresh"});
}

bool is_training_loss(std::string_view name) {
  return is_loss(name) && !contains(name, "val") && !contains(name, "test") && !name.starts_with("dev");
}

}  // namespace trainctl::logs
