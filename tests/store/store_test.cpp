#include "store/store.hpp"

#include "store/migrations.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;
using Ids = std::vector<JobId>;

namespace {

Job add(store::Store& store, const std::string& name, const std::string& key = "") {
  Job job{.name = name};
  store.insert(job, "{}", {.environment = {{"TOKEN", "secret-of-" + name}}}, key);
  return job;
}

void finish(store::Store& store, Job job, Millis when) {
  job.state = State::succeeded;
  job.ended = Time(when);
  store.update(job);
}

}  // namespace

TEST_CASE("jobs are there after reopening") {
  const test::TempFolder folder;
  {
    store::Store store(folder / "db");
    finish(store, add(store, "caf\xE9", "key"), 9s);
    finish(store, add(store, "caf\xE9"), 5s);
    add(store, "other");
  }
  store::Store store(folder / "db");
  CHECK(store.find(1)->name == "caf\xE9");
  CHECK(store.find(3)->id == 3);
  CHECK_FALSE(store.find(4));
  CHECK(store.newest_named("caf\xE9") == 2);
  CHECK(store.job_with_key("key") == 1);
  CHECK_FALSE(store.job_with_key(""));
  CHECK(store.unfinished() == Ids{3});
  CHECK(store.last_ended(1) == Ids{1});
  CHECK(store.ended_by(Time(6s)) == Ids{2});
  CHECK(store.submitter_of(3).environment.at("TOKEN") == "secret-of-other");
}

TEST_CASE("a removed job leaves neither its id nor its secrets") {
  const test::TempFolder folder;
  store::Store store(folder / "db");
  store.remove({add(store, "gone").id});
  CHECK(add(store, "next").id == 2);
  const auto files = folder.read("db") + folder.read("db-wal");
  CHECK(contains(files, "secret-of-next"));
  CHECK_FALSE(contains(files, "secret-of-gone"));
}

TEST_CASE("jobs share one stored submitter, which goes with the last of them") {
  const test::TempFolder folder;
  store::Store store(folder / "db");
  const auto first = add(store, "sweep");
  for (JobId earlier = 1; earlier <= 3; ++earlier) {
    Job job;
    store.insert(job, "{}", {}, "", earlier);
  }
  store.add_notice({.job = 2, .channel = "command", .receiver = "one"}, "failed", first);
  CHECK(store.content_of_notice(1).submitter.environment.at("TOKEN") == "secret-of-sweep");
  store.remove({1, 2, 4});
  CHECK(store.submitter_of(3).environment.at("TOKEN") == "secret-of-sweep");
  store.remove({3});
  CHECK(store.content_of_notice(1).submitter.environment.at("TOKEN") == "secret-of-sweep");
  store.remove_notice(1);
  CHECK_FALSE(contains(folder.read("db") + folder.read("db-wal"), "secret-of-sweep"));
}

TEST_CASE("a failed insert changes nothing") {
  const test::TempFolder folder;
  store::Store store(folder / "db");
  add(store, "first", "key");
  CHECK_THROWS(add(store, "second", "key"));
  CHECK(store.unfinished() == Ids{1});
}

TEST_CASE("one unreadable record holds that job alone") {
  const test::TempFolder folder;
  {
    store::Store store(folder / "db");
    add(store, "broken");
    add(store, "fine");
  }
  store::Database(folder / "db").script("UPDATE jobs SET record = 'x' WHERE id = 1");
  store::Store store(folder / "db");
  CHECK(store.find(1)->state == State::held);
  CHECK(store.find(1)->name == "broken");
  CHECK(store.find(2)->state == State::queued);
}

TEST_CASE("migrations run once, in order, and whole or not at all") {
  const test::TempFolder folder;
  store::Database database(folder / "db");
  store::Migrations steps{{4, "CREATE TABLE t (a); INSERT INTO t VALUES (1)"}};
  store::migrate(database, steps);
  steps[5] = "UPDATE t SET a = a + 1";
  steps[6] = "UPDATE t SET a = 100; nonsense";
  CHECK_THROWS(store::migrate(database, steps));
  CHECK(store::check_version(database, steps) == 5);
  std::int64_t value = 0;
  database.run("SELECT a FROM t", {}, [&](const store::Row& row) { value = row.integer(0); });
  CHECK(value == 2);
}

TEST_CASE("a locked database is refused, and not taken for damaged") {
  const test::TempFolder folder;
  store::Store store(folder / "db");
  add(store, "first");
  CHECK_CONTAINS(test::error_of([&] { const store::Store second(folder / "db"); }), "locked");
  CHECK(os::list_folder(folder.path()).size() == 2);
  CHECK_FALSE(store.set_aside());
}

TEST_CASE("a damaged database is known as set aside until its file is removed") {
  const test::TempFolder folder;
  for (const char filling : {'x', 'y'}) {
    folder.write("db", std::string(5000, filling));
    CHECK_CONTAINS(store::Store(folder / "db").repair(), "set aside as " + folder / "db.damaged-");
  }
  const store::Store store(folder / "db");
  CHECK(store.repair().empty());
  for (const char filling : {'y', 'x'}) {
    const auto path = store.set_aside().value_or("");
    CHECK(os::try_read_file(path) == std::string(5000, filling));
    std::filesystem::remove(path);
  }
  CHECK_FALSE(store.set_aside());
}

TEST_CASE("a repair that was interrupted between its moves is finished") {
  const test::TempFolder folder;
  {
    store::Store store(folder / "db.salvaged");
    add(store, "kept");
  }
  store::Store store(folder / "db");
  CHECK(store.find(1)->name == "kept");
}

TEST_CASE("a notice is undone with its change, and outlives its job's removal") {
  const test::TempFolder folder;
  store::Store store(folder / "db");
  const auto job = add(store, "gone");
  const store::DueNotice due{.job = job.id, .channel = "command", .receiver = "one"};
  CHECK_THROWS(store.together([&] {
    store.add_notice(due, "failed", job);
    throw std::runtime_error("no room");
  }));
  CHECK(store.notices_after(0).empty());

  store.add_notice(due, "failed", job);
  store.remove({job.id});
  store.remove({job.id});
  const auto id = store.notices_after(0).at(0).id;
  CHECK(store.content_of_notice(id).submitter.environment.at("TOKEN") == "secret-of-gone");
  store.remove_notice(id);
  CHECK_FALSE(contains(folder.read("db") + folder.read("db-wal"), "secret-of-gone"));
}

TEST_CASE("a database of the first schema keeps its jobs, and takes lessons and notes") {
  const test::TempFolder folder;
  {
    store::Database first(folder / "db");
    store::migrate(first, {*store::migrations().begin()});
    first.run("INSERT INTO jobs (name, record) VALUES (?, ?)", {"old", R"({"name": "old", "state": "queued"})"});
  }
  store::Store store(folder / "db");
  CHECK(store.find(1)->name == "old");
  store.learn("command", {1, "identity", "machine", {}, {.values = {{Setting::batch_size, 8}}}});
  store.learn("command", {2, "identity", "machine", {}, {.values = {{Setting::batch_size, 4}}}});
  CHECK(store.lessons("command").at(0).settings.values.batch_size() == 4);
  CHECK(store.forget("another") == 0);
  CHECK(store.forget(std::nullopt) == 1);
  store.set_note("key", "value");
  CHECK(store.notes().at("key") == "value");
}
