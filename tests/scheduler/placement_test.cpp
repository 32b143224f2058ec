#include "scheduler/placement.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <random>
#include <tuple>
#include <utility>

#include "support/test.hpp"

using namespace trainctl;
using namespace trainctl::scheduler;

namespace {

using For = Wait::For;
using Entries = std::vector<Entry>;
using Indices = std::vector<std::size_t>;
using Starts = std::vector<std::pair<std::size_t, Cards>>;

constexpr Cards any = ~Cards{0};

Machine machine_of(std::vector<Card> cards) {
  return {.cards = std::move(cards), .memory = 100, .cpus = 16, .max_parallel = 20, .max_without_gpus = 20};
}
Entry whole(int gpus = 1) { return {.gpus = gpus, .cards = any}; }
Entry share(Bytes size, int gpus = 1) { return {.gpu_memory = size, .gpus = gpus, .cards = any}; }
Entry on(Cards cards, Entry entry) {
  entry.running = true;
  entry.cards = cards;
  return entry;
}
Entry starved(Entry entry) {
  entry.passed = most_passes;
  return entry;
}

Starts starts(const Entries& entries, const Machine& machine) {
  Starts result;
  for (const auto& start : plan(entries, machine).start) result.emplace_back(start.entry, start.cards);
  return result;
}
Indices started(const Entries& entries, const Machine& machine) {
  Indices result;
  for (const auto& start : plan(entries, machine).start) result.push_back(start.entry);
  return result;
}
For last_wait(const Entries& entries, const Machine& machine) { return plan(entries, machine).waits.back().what; }

}  // namespace

TEST_CASE("jobs are placed by priority, then by age") {
  auto machine = machine_of({{24}});
  machine.max_parallel = 2;
  const Entries entries{{}, {.priority = -1}, {.priority = 5}, {}, {}};
  CHECK(started(entries, machine) == Indices{2, 0});
  const auto waits = plan(entries, machine).waits;
  CHECK(waits[0].what == For::nothing);
  CHECK(waits[1].what == For::slot);
  CHECK(waits[1].ahead == 2);
  CHECK(waits[3].ahead == 0);
}

TEST_CASE("a job gets whole cards of which outsiders hold under a tenth") {
  const auto machine = machine_of({{100, 10}, {100, 9}, {100}});
  CHECK(starts({whole(), whole(), whole()}, machine) == Starts{{0, 0b100}, {1, 0b010}});
  CHECK(last_wait({whole(), whole(), whole()}, machine) == For::gpus);
  CHECK(starts({whole(2)}, machine) == Starts{{0, 0b110}});
  CHECK(last_wait({whole(3)}, machine) == For::outsiders);
  CHECK(last_wait({whole(4)}, machine) == For::impossible);
  CHECK(starts({whole()}, machine_of({{0}})) == Starts{{0, 1}});
  CHECK(starts({whole(64)}, machine_of(std::vector<Card>(70, {24}))) == Starts{{0, any}});
}

TEST_CASE("a job that has waited long enough crowds outsiders, but no job") {
  const Entry crowds{.gpus = 1, .cards = any, .crowds = true};
  CHECK(starts({crowds}, machine_of({{80, 70}, {24, 4}})) == Starts{{0, 0b10}});
  CHECK(starts({crowds}, machine_of({{80, 10}, {24}})) == Starts{{0, 0b10}});
  CHECK(last_wait({on(1, share(1)), crowds}, machine_of({{24, 12}})) == For::gpus);
  CHECK(last_wait({crowds}, machine_of({{24, 1, true, true}})) == For::outsiders);
  CHECK(last_wait({{.gpu_memory = 13, .gpus = 1, .cards = any, .crowds = true}}, machine_of({{24, 12}})) ==
        For::outsiders);
}

TEST_CASE("a job takes the biggest free card that others can spare") {
  const auto machine = machine_of({{24}, {80, 1}, {80, 1}});
  CHECK(starts({whole()}, machine) == Starts{{0, 0b010}});
  CHECK(starts({whole(), whole(), whole()}, machine) == Starts{{0, 0b010}, {1, 0b100}, {2, 0b001}});
  CHECK(starts({whole(), share(70)}, machine) == Starts{{0, 0b010}, {1, 0b100}});
  CHECK(starts({whole(), share(70), share(70)}, machine) == Starts{{0, 0b001}, {1, 0b010}, {2, 0b100}});
  CHECK(starts({whole(), {.gpus = 1, .cards = 0b010}}, machine) == Starts{{0, 0b100}, {1, 0b010}});
}

TEST_CASE("avoided cards are taken last, and resting ones only by a job that has too few others") {
  for (Entry entry : {whole(), share(4)}) {
    entry.avoided = 0b01;
    CHECK(starts({entry, entry}, machine_of({{4}, {4}})) == Starts{{0, 0b10}, {1, 0b01}});
  }
  const auto machine = machine_of({{.total = 80, .resting = true}, {24}});
  CHECK(starts({whole(), whole()}, machine) == Starts{{0, 0b10}});
  CHECK(starts({whole(2)}, machine) == Starts{{0, 0b11}});
  CHECK(starts({share(30), share(4)}, machine) == Starts{{0, 0b01}, {1, 0b10}});
}

TEST_CASE("jobs with gpu_memory share a card while they fit") {
  const auto machine = machine_of({{24, 4}});
  CHECK(started({on(1, share(8)), share(12), share(1)}, machine) == Indices{1});
  CHECK(last_wait({share(21)}, machine) == For::outsiders);
  CHECK(last_wait({share(25)}, machine) == For::impossible);
  CHECK(last_wait({on(1, whole()), share(1)}, machine_of({{24}})) == For::gpus);
  CHECK(last_wait({on(1, share(1)), whole()}, machine_of({{24}})) == For::gpus);
  CHECK(started({share(1), share(1)}, machine_of({{.total = 24, .one_process = true}})) == Indices{0});
  CHECK(starts({share(12, 2), share(12, 2)}, machine_of({{24}, {24}})) == Starts{{0, 0b11}, {1, 0b11}});
}

TEST_CASE("sharing keeps whole cards free") {
  CHECK(starts({share(4), share(4), whole()}, machine_of({{24}, {24}})) == Starts{{0, 1}, {1, 1}, {2, 2}});
  CHECK(starts({share(4)}, machine_of({{24}, {80, 20}})) == Starts{{0, 0b10}});
  CHECK(starts({on(1, share(8)), on(2, share(18)), share(4)}, machine_of({{24}, {24}})) == Starts{{2, 0b10}});
}

TEST_CASE("what the oldest job leaves of a card goes to the biggest that fits") {
  auto machine = machine_of({{24}});
  Entries entries{share(8), share(4), share(16), share(16)};
  CHECK(started(entries, machine) == Indices{0, 2});
  CHECK(plan(entries, machine).passed == Indices{1});
  SECTION("but not past a job that was passed enough") { entries[1].passed = most_passes; }
  SECTION("nor past a higher priority") { entries[0].priority = entries[1].priority = 1; }
  SECTION("nor with the slot of an older job") { machine.max_parallel = 2; }
  CHECK(started(entries, machine) == Indices{0, 1});
}

TEST_CASE("the host's limits hold") {
  auto machine = machine_of({{24}});
  CHECK(started({{.memory = 60}, {.memory = 41}, {.memory = 40}}, machine) == Indices{0, 2});
  CHECK(last_wait({{.memory = 60}, {.memory = 41}}, machine) == For::memory);
  CHECK(last_wait({{.cpus = 16}, {.cpus = 1}}, machine) == For::cpus);
  CHECK(last_wait({{.memory = 101}}, machine) == For::impossible);
  CHECK(last_wait({{.automatic_fallback = true}, {.automatic_fallback = true}}, machine) == For::fallback);
  machine.max_without_gpus = 1;
  CHECK(starts({{.cards = any}, {}, whole()}, machine) == Starts{{0, 0}, {2, 1}});
  machine.cards.clear();
  CHECK(starts({whole(2), share(99)}, machine) == Starts{{0, 0}});
  CHECK(last_wait({whole(2), share(99)}, machine) == For::cpu_slot);
}

TEST_CASE("running jobs may exceed the limits and hold cards that have gone") {
  const Entry greedy{.memory = 500, .cpus = 99, .gpu_memory = 99, .gpus = 2};
  CHECK(starts({on(0b101, greedy), {.memory = 1}, {.cpus = 1}, share(1)}, machine_of({{24}, {24}})) == Starts{{3, 2}});
  CHECK(last_wait({on(1, whole()), on(1, whole()), {}}, {}) == For::slot);
}

TEST_CASE("a big job is passed a few times, and then its card is kept") {
  const Entries entries{on(1, share(8)), whole(), share(1), share(1), share(1), {}};
  const auto machine = machine_of({{24}});
  CHECK(started(entries, machine) == Indices{2, 3, 5});
  const auto result = plan(entries, machine);
  CHECK(result.passed == Indices{1, 1});
  CHECK(result.waits[4].what == For::reservation);
  CHECK(result.waits[4].behind == 1);
}

TEST_CASE("only a job that takes what another needs passes it") {
  auto machine = machine_of({{24}, {24}});
  machine.max_parallel = 3;
  const Entry picky{.memory = 50, .gpus = 1, .cards = 0b01};
  CHECK(plan({on(1, whole()), picky, whole(), {.memory = 50}}, machine).passed.empty());
  CHECK(plan({on(1, whole()), picky, {.memory = 51}}, machine).passed == Indices{1});
  CHECK(plan({{.cpus = 8}, {.cpus = 9}, {.cpus = 1}}, machine).passed == Indices{1});
  const Entry fallback{.automatic_fallback = true, .memory = 60};
  CHECK(plan({{.memory = 60}, fallback, {.automatic_fallback = true}}, machine).passed == Indices{1});
  machine.max_without_gpus = 2;
  CHECK(plan({{.memory = 60}, {.memory = 60}, {}}, machine).passed == Indices{1});
}

TEST_CASE("no more is kept than a job needs") {
  auto machine = machine_of({{24}, {24}});
  CHECK(starts({on(1, share(2)), on(1, share(2)), on(2, share(9)), starved(whole()), share(1)}, machine) ==
        Starts{{4, 0b01}});
  const Entry big = starved({.memory = 60, .cpus = 10, .gpus = 2, .cards = any});
  CHECK(started({on(1, whole()), big, {.memory = 41}, {.cpus = 7}, {.memory = 40, .cpus = 6}}, machine) == Indices{4});
  CHECK(started({on(1, whole()), big, {.priority = 1, .gpus = 1, .cards = any}}, machine) == Indices{2});
  // These cannot run together, so one slot is kept for all three.
  machine.max_parallel = 3;
  CHECK(started({on(1, whole()), big, big, big, {}, {}}, machine) == Indices{4});
}

TEST_CASE("nothing is kept for a job that the end of others would not help") {
  auto machine = machine_of({{24, 12}});
  machine.max_parallel = 1;
  const Entries entries{starved(whole()), starved(share(99)), share(13), share(4)};
  CHECK(started(entries, machine) == Indices{3});
  CHECK(plan(entries, machine).passed.empty());
}

TEST_CASE("what jobs hold beyond their promise does not make them outsiders") {
  const auto machine = machine_of({{.total = 24, .outside = 3, .overdrawn = 3}});
  CHECK(last_wait({on(1, share(4)), starved(whole()), share(4)}, machine) == For::reservation);
  CHECK(last_wait({on(1, share(4)), share(18)}, machine) == For::gpus);
}

TEST_CASE("outsiders are watched only while they are in a job's way") {
  CHECK(plan({whole()}, machine_of({{24, 12}})).watches_outsiders);
  CHECK(plan({whole(), whole()}, machine_of({{24, 12}, {24}})).watches_outsiders);
  CHECK(plan({share(12), share(12)}, machine_of({{24, 1}})).watches_outsiders);
  CHECK_FALSE(plan({whole(), whole()}, machine_of({{24, 1}})).watches_outsiders);
  CHECK_FALSE(plan({share(12), share(25)}, machine_of({{24, 12}})).watches_outsiders);
}

TEST_CASE("few jobs of a long queue are named as passed") {
  Entries entries(10'000, share(20));
  entries.insert(entries.end(), 4, share(1));
  const auto result = plan(entries, machine_of({{24}}));
  CHECK(result.start.size() == 1 + most_passes);
  CHECK(result.passed.size() == front_length * most_passes);
}

namespace {

/// The rules once more, in the plainest way: what holds beside the entries that run.
struct Rules {
  const Entries& entries;
  const Machine& machine;

  [[nodiscard]] int gpus(const Entry& job) const { return machine.cards.empty() ? 0 : job.gpus; }

  [[nodiscard]] Cards allowed(const Entry& job) const {
    Cards all = 0;
    Cards healthy = 0;
    for (std::size_t i = 0; i < machine.cards.size(); ++i) {
      if ((job.cards >> i & 1) == 0 || machine.cards[i].total < job.gpu_memory) continue;
      all |= Cards{1} << i;
      if (!machine.cards[i].resting) healthy |= Cards{1} << i;
    }
    return std::popcount(healthy) >= job.gpus ? healthy : all;
  }

  [[nodiscard]] Cards free_for(const Entry& job) const {
    Cards free = 0;
    for (std::size_t i = 0; i < machine.cards.size(); ++i) {
      const Card& card = machine.cards[i];
      Bytes held = card.outside + job.gpu_memory;
      bool taken = card.occupied;
      for (const Entry& other : entries) {
        if (!other.running || (other.cards >> i & 1) == 0) continue;
        held += other.gpu_memory;
        taken = taken || card.one_process || job.gpu_memory == 0 || other.gpu_memory == 0;
      }
      const bool room = job.gpu_memory > 0 ? held <= card.total : job.crowds || held * 10 < card.total;
      if (room && !taken) free |= Cards{1} << i;
    }
    return free & allowed(job);
  }

  template <typename Amount>
  [[nodiscard]] bool exceeds(std::int64_t own, std::int64_t limit, Amount amount) const {
    if (own == 0) return false;
    for (const Entry& other : entries) own += other.running ? amount(other) : 0;
    return own > limit;
  }

  [[nodiscard]] bool lacks(const Entry& job, For what) const {
    using E = const Entry&;
    switch (what) {
      case For::slot: return exceeds(1, machine.max_parallel, [](E) { return 1; });
      case For::cpu_slot: return exceeds(gpus(job) == 0, machine.max_without_gpus, [](E e) { return e.cards == 0; });
      case For::fallback: return exceeds(job.automatic_fallback, 1, [](E e) { return e.automatic_fallback; });
      case For::memory: return exceeds(job.memory, machine.memory, [](E e) { return e.memory; });
      case For::cpus: return exceeds(job.cpus, machine.cpus, [](E e) { return e.cpus; });
      case For::gpus: return std::popcount(free_for(job)) < gpus(job);
      default: return false;
    }
  }

  [[nodiscard]] bool fits(const Entry& job) const {
    return std::ranges::none_of(
        std::initializer_list<For>{For::slot, For::cpu_slot, For::fallback, For::memory, For::cpus, For::gpus},
        [&](For what) { return lacks(job, what); });
  }
  [[nodiscard]] bool fits_alone(const Entry& job) const { return Rules{{}, machine}.fits(job); }
  [[nodiscard]] bool is_possible(const Entry& job) const {
    return job.memory <= machine.memory && job.cpus <= machine.cpus && std::popcount(allowed(job)) >= gpus(job);
  }

  [[nodiscard]] bool before(std::size_t a, std::size_t b) const {
    return std::pair(-entries[a].priority, a) < std::pair(-entries[b].priority, b);
  }
};

/// Catch2's own macros cost more than the simulation does.
#define MUST(condition)                        \
  do {                                         \
    if (!(condition)) FAIL("not " #condition); \
  } while (false)

class Simulation {
 public:
  explicit Simulation(unsigned seed) : random_(seed) {
    machine = {.memory = 100, .cpus = 16, .max_parallel = one_of({1, 3, 6, 20}), .max_without_gpus = one_of({1, 2, 9})};
    machine.cards.resize(static_cast<std::size_t>(one_of({0, 1, 2, 2, 3, 4})));
    for (Card& card : machine.cards) card = {.total = one_of({16, 24, 24, 40}), .one_process = one_in(8)};
    for (Card& card : machine.cards) disturb(card);
  }

  // The standard's distributions differ from one library to the next.
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  int one_of(std::initializer_list<int> values) { return values.begin()[below(values.size())]; }

  void disturb(Card& card) {
    card.outside = one_of({0, 0, 0, 1, 4, 12});
    card.occupied = card.one_process && card.outside > 0;
    card.resting = one_in(10);
  }

  Entry any_job() {
    Entry job{.priority = one_of({0, 0, 0, 0, 1, -1}),
              .memory = one_of({0, 0, 10, 30, 70, 101}),
              .cpus = one_of({0, 0, 2, 12}),
              .gpu_memory = one_of({0, 0, 2, 4, 8, 12, 20}),
              .gpus = one_of({0, 1, 1, 1, 1, 2}),
              .cards = one_in(4) ? below(16) : any,
              .avoided = one_in(6) ? below(16) : 0,
              .crowds = one_in(8)};
    job.automatic_fallback = job.gpus == 0 && one_in(2);
    return job;
  }

  Entry small_job() {
    return {.priority = one_of({0, 0, -1}),
            .memory = one_of({0, 10}),
            .cpus = one_of({0, 2}),
            .gpu_memory = one_of({0, 2, 2, 4, 4}),
            .gpus = one_of({0, 1, 1, 1}),
            .cards = any};
  }

  /// Ends the job that `index` names, or the next that runs.
  void end(std::size_t index) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto at = entries.begin() + static_cast<std::ptrdiff_t>((index + i) % entries.size());
      if (!at->running) continue;
      entries.erase(at);
      return;
    }
  }

  /// Carries out one plan, and checks it.
  void step() {
    const auto result = plan(entries, machine);
    for (const auto& start : result.start) begin(start);
    for (const auto i : result.passed) {
      MUST(!entries[i].running);
      MUST(++entries[i].passed <= most_passes);
    }
    MUST(result.waits.size() == entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) check(i, result);
  }

  Machine machine;
  Entries entries;

 private:
  static auto request(const Entry& e) {
    return std::tie(e.priority, e.automatic_fallback, e.memory, e.cpus, e.gpu_memory, e.gpus, e.cards, e.avoided,
                    e.crowds);
  }

  void begin(const Start& start) {
    const Rules rules{entries, machine};
    Entry& job = entries[start.entry];
    MUST(!job.running);
    MUST(rules.fits(job));
    MUST(std::popcount(start.cards) == rules.gpus(job));
    MUST((start.cards & ~rules.free_for(job)) == 0);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].running || !rules.before(i, start.entry)) continue;
      MUST(request(entries[i]) != request(job));
      if (machine.max_parallel == 1) MUST(!rules.fits(entries[i]));
    }
    job = on(start.cards, job);
  }

  void check(std::size_t index, const Plan& result) const {
    const Rules rules{entries, machine};
    const Entry& job = entries[index];
    const Wait& wait = result.waits[index];
    MUST(job.running == (wait.what == For::nothing));
    if (job.running) return;

    std::int64_t ahead = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) ahead += !entries[i].running && rules.before(i, index) ? 1 : 0;
    MUST(wait.ahead == ahead);
    if (!rules.is_possible(job)) {
      MUST(wait.what == For::impossible);
    } else if (!rules.fits_alone(job)) {
      MUST(wait.what == For::outsiders && result.watches_outsiders);
    } else if (wait.what == For::reservation) {
      const Entry& keeper = entries[wait.behind];
      MUST(rules.fits(job));
      MUST(rules.before(wait.behind, index) && !keeper.running);
      MUST(keeper.passed == most_passes && rules.fits_alone(keeper));
      MUST(std::ranges::any_of(entries, &Entry::running));
    } else {
      MUST(rules.lacks(job, wait.what));
    }
  }

  std::mt19937 random_;
};

}  // namespace

TEST_CASE("whatever arrives and ends, nothing is overcommitted and each wait is true") {
  for (unsigned seed = 0; seed < 250; ++seed) {
    CAPTURE(seed);
    Simulation run(seed);
    for (int step = 0; step < 50; ++step) {
      for (int i = run.one_of({0, 0, 1, 1, 6}); i > 0 && run.entries.size() < 24; --i) {
        run.entries.insert(run.entries.end(), run.one_in(4) ? 2 : 1, run.one_in(2) ? run.any_job() : run.small_job());
      }
      if (run.one_in(2)) run.end(run.below(24));
      if (run.one_in(6) && !run.machine.cards.empty())
        run.disturb(run.machine.cards[run.below(run.machine.cards.size())]);
      if (run.one_in(30)) run.machine.max_parallel = run.one_of({1, 3, 20});
      if (run.one_in(10)) std::erase_if(run.entries, [&](const Entry& job) { return !job.running && run.one_in(2); });
      run.step();
    }
  }
  SUCCEED();
}

TEST_CASE("an endless stream of small jobs starves no big one") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    Simulation run(seed);
    const auto add_small = [&] {
      const Entry job = run.small_job();
      if (Rules{{}, run.machine}.fits(job)) run.entries.push_back(job);
    };
    for (int i = 0; i < 8; ++i) add_small();
    run.step();

    // An odd amount of memory marks the big jobs.
    for (int i = 0; i < 3; ++i) {
      Entry big = run.any_job();
      big.priority = 0;
      big.memory = run.one_of({1, 1, 95});
      big.cpus = run.one_of({0, 2, 16});
      if (Rules{{}, run.machine}.fits(big)) run.entries.push_back(big);
    }
    const auto waits = [](const Entry& job) { return job.memory % 2 == 1 && !job.running; };
    for (int step = 0; std::ranges::any_of(run.entries, waits); ++step) {
      MUST(step < 60);
      for (int i = 0; i < 4 && std::ranges::count(run.entries, false, &Entry::running) < 8; ++i) add_small();
      run.end(0);
      run.step();
    }
  }
  SUCCEED();
}
