#include "logs/lines.hpp"

#include "logs/excerpt.hpp"
#include "support/test.hpp"

using namespace trainctl;
using Role = logs::Line::Role;

TEST_CASE("lines lose their colours, prefixes and blanks") {
  const auto lines = logs::read_lines("\x1b[1;31mred\x1b[0m \r\n\n[rank3]:   two\rthree \xFF\x1b[");
  REQUIRE(lines.size() == 3);
  CHECK(lines[0].text == "red");
  CHECK(lines[1].text == "two");
  CHECK(lines[2].text == "three \xFF");
}

TEST_CASE("a very long line keeps both ends") {
  const auto text = logs::read_lines("start" + std::string(100'000, '.') + "end").at(0).text;
  CHECK(text.size() < 10'000);
  CHECK(text.starts_with("start"));
  CHECK(text.ends_with("end"));
}

TEST_CASE("launchers' and loggers' prefixes are removed") {
  for (const std::string prefix :
       {"[rank12]: ", "[default0]:", "[1,3]<stderr>:", " 7: ", "worker-1: ", "10.0.0.2: ",
        "(TrainWorker pid=42, ip=10.0.0.2) ", "2026-01-02T03:04:05.678Z ", "[2026-01-02 03:04:05,678] ",
        "E0102 03:04:05.678000 42 torch/api.py:732] ",
        "3: 2026-01-02 03:04:05 [rank3]: ", "10.0.0.2: [rank0]: ", "pretrain/0 [default0]:[rank0]: "}) {
    INFO(prefix);
    const auto line = logs::read_lines(prefix + "KeyError: 'lr'").at(0);
    CHECK(line.text == "KeyError: 'lr'");
    CHECK(line.role == Role::exception);
  }
}

TEST_CASE("a traceback shows its own prefix, which ends with it") {
  const auto lines = logs::read_lines(
      "<gui 9s> trainer: Traceback (most recent call last):\n"
      "<gui 9s> trainer:   File \"t.py\", line 2, in <module>\n"
      "<gui 10s> trainer:     check('CUDA out of memory')\n"
      "<gui 10s> trainer: KeyError: 'lr'\n"
      "<gui 11s> trainer: ValueError: a sample was skipped\n");
  REQUIRE(lines.size() == 5);
  CHECK(lines[2].role == Role::source);
  CHECK(lines[3].text == "KeyError: 'lr'");
  CHECK(lines[3].role == Role::exception);
  CHECK(lines[4].role == Role::plain);
}

TEST_CASE("an exception is parted from the source line that it is glued to") {
  for (const std::string source :
       {"    raise KeyError(name)", "raise KeyError( ", "File \"t.py\", line 2, in f g() "}) {
    INFO(source);
    const auto lines = logs::read_lines(source + "KeyError: 'lr'");
    REQUIRE(lines.size() == 2);
    CHECK(lines[0].role == Role::source);
    CHECK(lines[1].text == "KeyError: 'lr'");
    CHECK(lines[1].role == Role::exception);
  }
  CHECK(logs::read_lines("    raise RuntimeError('got (again) KeyError: ' + name)").size() == 1);
}

TEST_CASE("a traceback that is logged as a warning holds no exception") {
  for (const std::string log :
       {"W0102 03:04:05 7 a.py:9] Traceback (most recent call last):\nW0102 03:04:05 7 a.py:9] KeyError: 'lr'\n",
        "[WARNING]   File \"t.py\", line 2, in f\n[WARNING] KeyError: 'lr'\n",
        "WARNING: skipped: File \"t.py\", line 2, in f g() KeyError: 'lr'\n"}) {
    INFO(log);
    CHECK(logs::read_lines(log).back().role == Role::remark);
  }
}

TEST_CASE("a traceback that a wrapper passes on as information holds its exception") {
  const auto lines = logs::read_lines("[INFO] run: Traceback (most recent call last):\n[INFO] run: KeyError: 'lr'\n");
  CHECK(lines.at(1).role == Role::exception);
}

TEST_CASE("a message before a traceback on its line is kept") {
  CHECK(logs::read_lines("CUDA out of memory. Traceback (most recent call last):").at(0).text.starts_with("CUDA"));
}

TEST_CASE("a message is parted from the progress bar that it is glued to") {
  const auto lines = logs::read_lines(" 10%|#   | 1/10 [00:01<00:09,  1.00it/s, loss=2.3]MemoryError");
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].is_bar);
  CHECK(lines[1].role == Role::exception);
}

TEST_CASE("each line's role is told") {
  const std::vector<std::pair<std::string, Role>> log{
      {"Epoch 3/10", Role::plain},
      {"lib.py:9: UserWarning: slow", Role::remark},
      {"  slow_call(MemoryError)", Role::source},
      {"Traceback (most recent call last):", Role::plain},
      {"  File \"train.py\", line 4, in <module>", Role::source},
      {"    step()  # may raise MemoryError", Role::source},
      {"torch.OutOfMemoryError: at step 5", Role::exception},
      {"If you see this often, CUDA is out of memory", Role::remark},
      {"frame #0: c10::Error::Error() + 0x57", Role::stack},
      {"Exception ignored in: <function Loader.__del__>", Role::plain},
      {"AttributeError: no attribute 'workers'", Role::remark},
      {"KeyError          Traceback (most recent call last)", Role::plain},
      {"      2 oom = 'CUDA out of memory'", Role::source},
      {"----> 3 config['lr']", Role::source},
      {"KeyError: 'lr'", Role::exception},
  };
  std::string text;
  for (const auto& entry : log) text.append(entry.first) += '\n';
  const auto lines = logs::read_lines(text);
  REQUIRE(lines.size() == log.size());
  for (std::size_t i = 0; i < log.size(); ++i) {
    INFO(log[i].first);
    CHECK(lines[i].role == log[i].second);
    CHECK(lines[i].step.empty() == (i != 0));
  }
}

TEST_CASE("the last part of a log begins at a line") {
  CHECK(logs::last_part("one\ntwo\nthree\n", 100, 100) == "one\ntwo\nthree\n");
  CHECK(logs::last_part("one\ntwo\nthree\n", 100, 2) == "two\nthree\n");
  CHECK(logs::last_part("one\ntwo\nthree\n", 12, 100) == "two\nthree\n");
  CHECK(logs::last_part("one long line", 4, 100) == "line");
}

TEST_CASE("repeats and binary lines are thinned out") {
  std::string log;
  for (int step = 0; step < 100; ++step) log += strf("step {}\n{}", step, step == 50 ? "once\n\x01\x02junk\n" : "");
  CHECK(logs::without_repeats(log) == "step 0\nstep 1\nstep 2\nstep 3\nonce\nstep 96\nstep 97\nstep 98\nstep 99\n");
}
