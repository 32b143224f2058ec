"""Notices: a command, a webhook on loopback, and the real notify-send on a private bus."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import EXAMPLES, GATE, METAL_ABORT, PYTHON, ROOT, is_alive, until

ALL = ["failed", "succeeded", "cpu_mode", "stalled", "cancelled", "skipped", "retried"]
RECORD = 'cat > "$TRAINCTL_JOB_ID-$TRAINCTL_EVENT.json"; echo "$TRAINCTL_JOB_ID $TRAINCTL_EVENT" >> told'
SECRET_PATH = "/services/T01/s3cr3t[1]{a,b}"


@pytest.fixture(autouse=True)
def no_proxy(ctl, tmp_path):
    """Nothing may send a test's request anywhere but to its own server."""
    ctl.env = {name: value for name, value in ctl.env.items() if not name.lower().endswith("_proxy")}
    (tmp_path / ".curlrc").touch()
    ctl.env["CURL_HOME"] = str(tmp_path)


@pytest.fixture
def server():
    """Answers with the statuses in `answers`, and then with 204, once `open` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            web.posts.append({"path": self.path, "type": self.headers["Content-Type"], **body})
            web.open.wait()
            self.send_response(web.answers.pop(0) if web.answers else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    web = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    web.posts, web.answers, web.open = [], [], threading.Event()
    web.origin = f"http://127.0.0.1:{web.server_port}"
    web.url = web.origin + SECRET_PATH
    web.open.set()
    threading.Thread(target=web.serve_forever, args=[0.02]).start()
    yield web
    web.open.set()
    web.shutdown()
    web.server_close()


def lines(ctl, name="told"):
    path = ctl.folder / name
    return path.read_text().splitlines() if path.exists() else []


def daemon_log(ctl):
    return next(ctl.home.rglob("daemon.log")).read_text()


def failure(ctl, job):
    return until(lambda: [each["text"] for each in ctl.job(job)["warnings"] if each["code"] == "notify_failed"])[0]


def test_the_example(ctl):
    shutil.copytree(EXAMPLES / "notify", ctl.folder, dirs_exist_ok=True)
    ctl("submit", "job.yaml")
    assert until(lambda: lines(ctl, "notices.txt"))[0].startswith("Job 1 (tell-me) succeeded on ")
    assert json.loads((ctl.folder / "job-1-succeeded.json").read_text()) == ctl.job(1)


def test_a_success_does_not_hide_a_loss_that_turned_nan(ctl, server):
    script = "echo step 1/2 loss 0.5; echo step 2/2 loss nan"
    job = ctl.submit(script, notify={"command": RECORD, "webhook": server.url})
    assert "Warning: its loss has turned NaN" in until(lambda: server.posts)[0]["content"]
    until(lambda: lines(ctl))
    told = json.loads((ctl.folder / "1-succeeded.json").read_text())
    assert told == ctl.job(job) and told["progress"]["step"] == 2


def test_a_secret_of_the_command_is_masked_where_an_error_repeats_it(ctl, server):
    script = "import sys; raise ValueError(sys.argv[2] + ' was refused')"
    ctl.submit([PYTHON, "-c", script, "--token", "abcDEF123456"], notify={"webhook": server.url})
    post = until(lambda: server.posts)[0]
    assert "*** was refused" in post["content"] and "abcDEF" not in str(post)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("STORE_TOKEN", "zQ7" + "k2Wx" * 300, "value"),
        ("STORE_TOKEN", "zQ7" + "k2Wx" * 3000, "value"),
        ("STORE_TOKEN", "zQ7k2Wxk2Wxk2Wx", "'word ' * 116 + value"),
        ("STORE_TOKEN", "zQ7k2Wxk2Wxk2Wxk2Wx", "value[:14] + '...'"),
        ("GEMINI_KEY", "zQ7k2W", "value"),
        ("DATABASE", "postgres://me:zQ7k2W@db/x", "value.split(':')[2][:6]"),
        ("SERVICE", "zQ7k2W+aB3/k2Wx9Zp4Lm8Qr5Tt1=", "__import__('urllib.parse').parse.quote(value, safe='')"),
        ("CHAT", "https://chat.example/hooks/zQ7k2Wxk2Wxk2Wxk2Wx", "value"),
        ("UNUSED", "", "'https://me:' + chr(122) + 'Q7' + 'k2W'[::-1] * 300 + '@db'"),
    ],
    ids=[
        "long",
        "longer than a line",
        "at the cut",
        "cut by the program",
        "any vendor",
        "in a URL",
        "encoded",
        "a path",
        "unknown",
    ],
)
def test_no_part_of_a_secret_reaches_a_notice_or_a_report(ctl, server, name, value, error):
    ctl.write({"train.py": f"import os\nvalue = os.environ[{name!r}]\nraise ValueError({error})"})
    job = ctl.submit([PYTHON, "train.py"], notify={"webhook": server.url}, submitter={name: value})
    shown = [until(lambda: server.posts)[0]["content"], ctl("report", "-o", "-").out]
    assert "zQ7" in ctl.log(job)
    assert all("ValueError" in text and "zQ7" not in text and "k2Wx" not in text for text in shown), shown[0]


def test_a_desktop_notice_that_fails_says_what_to_do(ctl):
    ctl.write({"bin/notify-send": "#!/bin/sh\necho no bus >&2; exit 1\n"})
    (ctl.folder / "bin/notify-send").chmod(0o755)
    job = ctl.submit(["/bin/sh", "-c", ":"], notify={"desktop": True}, submitter={"PATH": f"{ctl.folder}/bin"})
    assert "no bus; submit from a desktop session" in failure(ctl, job)


def test_a_command_has_the_submitters_environment_and_defaults_come_from_the_settings(ctl):
    ctl("daemon", "start")
    ctl.settings(notify={"command": '[[ $PWD -ef . ]] && echo "$TRAINCTL_JOB_NAME $MINE" >> told'})
    ctl.finish("true", notify=False)
    ctl.finish("true", notify={"when": ["failed"]})
    ctl.submit("true", name="last", submitter={"MINE": "$(mine)"})
    assert until(lambda: lines(ctl)) == ["last $(mine)"]


def test_each_event_is_told_once_and_in_order(ctl):
    notify = {"when": ALL, "command": RECORD}
    ctl.submit([PYTHON, "-c", METAL_ABORT], notify=notify, retry={"backoff": "1ms"})
    ctl.submit("exit 3", notify=notify)
    ctl.submit("true", after=[2], notify=notify)
    ctl.finish("sleep 300", retry={"stall_timeout": "200ms", "max_attempts": 1}, notify=notify)
    ctl.settings(silence_limit="200ms")
    ctl.submit("sleep 300", notify=notify)
    until(lambda: "5 stalled" in lines(ctl))
    ctl("cancel", 5)
    until(lambda: len(lines(ctl)) >= 9)
    assert ", ".join(sorted(lines(ctl), key=lambda line: line[0])) == (
        "1 retried, 1 cpu_mode, 1 succeeded, 2 failed, 3 skipped, 4 stalled, 4 failed, 5 stalled, 5 cancelled"
    )
    assert json.loads((ctl.folder / "1-cpu_mode.json").read_text())["state"] == "running"


@pytest.mark.parametrize(
    ("command", "words"),
    [("echo first; echo no mail >&2; exit 4", "status 4: no mail"), (["./absent"], "`./absent` was not found")],
)
def test_a_failing_command_is_a_warning_on_the_ended_job(ctl, command, words):
    job = ctl.submit("true", notify={"command": command})
    assert words in failure(ctl, job)
    ctl("daemon", "stop")
    assert (ctl.job(job)["state"], len(ctl.job(job)["warnings"])) == ("succeeded", 1)


def test_a_stuck_notifier_of_a_sweep_runs_a_few_at_a_time_and_delays_nobody(ctl):
    stuck = {"when": ["cancelled"], "command": f"echo >> begun; {GATE}; {RECORD}"}
    job = {"name": "many", "command": "echo {n}", "sweep": {"n": list(range(60))}, "notify": stuck}
    ctl.write({"sweep.json": json.dumps(job)})
    ctl("submit", "--hold", "sweep.json")
    ctl("cancel", "many")
    try:
        until(lambda: len(lines(ctl, "begun")) >= 8)
        other = ctl.submit("true", notify={"command": RECORD})
        assert until(lambda: lines(ctl)) == [f"{other} succeeded"]
        assert len(lines(ctl, "begun")) == 8
    finally:
        (ctl.folder / "go").touch()
    until(lambda: len(lines(ctl)) >= 61)
    assert sorted(int(line.split()[0]) for line in lines(ctl)) == list(range(1, 62))


@pytest.mark.full
def test_a_notifier_is_killed_with_its_children_at_its_limit(ctl):
    job = ctl.submit("true", notify={"command": "sleep 100 & echo $! > child; wait"})
    child = ctl.pid_in("child")
    assert "did not end within 30 s" in failure(ctl, job)
    until(lambda: not is_alive(child))


def test_a_job_that_ends_without_a_daemon_is_told_of_by_the_next(ctl):
    ctl.submit(f"echo $PPID > shim; {GATE}", notify={"command": RECORD})
    shim = ctl.pid_in("shim")
    ctl.kill_daemon()
    (ctl.folder / "go").touch()
    until(lambda: not is_alive(shim))
    ctl("daemon", "start")
    assert until(lambda: lines(ctl)) == ["1 succeeded"]


def test_a_notice_outlives_a_clean_and_a_killed_daemon_and_then_its_secrets_go(ctl, server):
    server.open.clear()
    job = ctl.submit("true", notify={"webhook": server.url}, submitter={"MINE": "a-private-value"})
    until(lambda: server.posts)
    ctl("clean", job)
    ctl.kill_daemon()
    server.open.set()
    ctl("daemon", "start")
    until(lambda: "was sent" in daemon_log(ctl))
    assert server.posts == [server.posts[0]] * 2
    files = list(ctl.home.rglob("trainctl.db*"))
    until(lambda: not any(word in path.read_bytes() for path in files for word in (b"a-private-value", b"s3cr3t")))


def test_a_webhook_gets_job_text_as_text_and_without_secrets(ctl, server):
    token = "hf_" + "aB3dE6" * 6
    said = f'<!channel> @everyone <@12> ``` \\" & é {token} {server.url} plain-words'
    ctl.write({"train.py": f"raise ValueError({said!r})"})
    ctl.submit(
        [PYTHON, "train.py"], name="my_run", notify={"webhook": server.url}, submitter={"DB_PASSWORD": "plain-words"}
    )
    (post,) = until(lambda: server.posts)
    assert (post["path"], post["type"], post["event"]) == (SECRET_PATH, "application/json", "failed")
    assert post["allowed_mentions"] == {"parse": []}
    for text in post["text"], post["content"]:
        assert text.startswith("```\nJob 1 (my_run) failed on ") and text.count("```") == 2
        assert not any(part in text for part in ("@everyone", "<@12>", token, "s3cr3t", "plain-words"))
    assert '<!channel> @everyone <@12> ``` \\" & é' in post["content"].replace("\u200b", "")
    assert "&lt;!channel&gt;" in post["text"] and "<" not in post["text"]


def test_a_webhook_is_tried_again_but_not_after_a_refusal(ctl, server):
    server.answers = [404, 429]
    assert "HTTP 404" in failure(ctl, ctl.submit("true", notify={"webhook": server.url}))
    job = ctl.submit("true", notify={"webhook": server.url})
    until(lambda: "was sent" in daemon_log(ctl))
    assert [post["job_id"] for post in server.posts] == [1, 2, 2]
    assert ctl.job(job)["warnings"] == []
    assert "s3cr3t" not in daemon_log(ctl) + ctl("status", "--json").out + ctl("explain", 1).out


@pytest.mark.full
def test_the_tries_of_a_webhook_are_bounded(ctl, server):
    server.answers = [503] * 10
    assert "HTTP 503 (tried 4 times)" in failure(ctl, ctl.submit("true", notify={"webhook": server.url}))
    assert len(server.posts) == 4


def test_curl_is_the_submitters_with_its_proxy_and_never_has_the_url_as_an_argument(ctl, server):
    ctl("daemon", "start")
    ctl.write({"bin/curl": f'#!/bin/sh\necho "$@" > {ctl.folder}/words; env >> {ctl.folder}/words\n'
                           f'exec {shutil.which("curl")} "$@"\n'})  # fmt: skip
    (ctl.folder / "bin/curl").chmod(0o700)
    submitter = {"PATH": f"{ctl.folder}/bin:{os.environ['PATH']}", "http_proxy": server.origin}
    ctl.submit("true", notify={"webhook": server.url}, submitter=submitter)
    assert until(lambda: server.posts)[0]["path"] == server.url  # Only a proxy is told the whole URL.
    assert "s3cr3t" not in (ctl.folder / "words").read_text()


def test_missing_programs_are_named(ctl, server):
    job = ctl.submit(["/bin/sh", "-c", ":"], notify={"webhook": server.url, "desktop": True}, submitter={"PATH": "/no"})
    until(lambda: len(ctl.job(job)["warnings"]) == 2)
    assert all(words in str(ctl.job(job)["warnings"]) for words in ("install curl", "install libnotify"))


def test_notify_send_shows_job_text_as_text(ctl, linux, tmp_path):
    # A bus of its own, which can start no service.
    config = tmp_path / "bus.conf"
    config.write_text(
        f"<busconfig><type>session</type><listen>unix:dir={tmp_path}</listen><policy context='default'>"
        "<allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>"
    )
    started = []

    def start(*words, **options):
        started.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options))
        return started[-1].stdout.readline().strip()

    try:
        bus = {"DBUS_SESSION_BUS_ADDRESS": start("dbus-daemon", f"--config-file={config}", "--print-address")}
        assert start("/usr/bin/python3", ROOT / "tests/notify/desktop.py", env=bus) == "ready"
        ctl.write({"train.py": r"raise ValueError('<b>é</b> & C:\\new')"})
        job = ctl.submit([PYTHON, "train.py"], name="café", notify={"desktop": True}, submitter={**bus, "LC_ALL": "C"})
        until(lambda: "desktop notice" in daemon_log(ctl))
        assert ctl.job(job)["warnings"] == []
        shown = json.loads(started[-1].stdout.readline())
    finally:
        for process in reversed(started):
            process.terminate()
            process.communicate()
    assert shown["title"].startswith("Job 1 (café) failed")
    assert r"&lt;b&gt;é&lt;/b&gt; &amp; C:\new" in shown["body"]


def test_osascript_gets_job_text_as_arguments_and_never_as_source(ctl):
    ctl.write({"bin/osascript": f'#!/bin/sh\nprintf "%s\\0" "$@" > {ctl.folder}/words\n'})
    (ctl.folder / "bin/osascript").chmod(0o700)
    ctl.submit("true", name="mine", notify={"desktop": True}, submitter={"PATH": f"{ctl.folder}/bin"})
    until(lambda: "was sent" in daemon_log(ctl))
    *script, title, body, _ = (ctl.folder / "words").read_text().split("\0")
    assert "mine" in title and "finished" in body
    assert script[::2] == ["-e"] * 3 and "mine" not in str(script)


@pytest.mark.parametrize(
    ("command", "secret"),
    [
        ("echo wandb login @ >/dev/null; RUN", "0f3a9c1d7e5b2468ace013579bdf2468"),
        ("RUN -H 'Authorization: Bearer @'", "0f3a9c1d7e5b2468ace013579bdf2468"),
        ("export SERVICE=@; RUN", "0f3a9c1d-7e5b-4468-ace0-13579bdf2468"),
        ("RUN @", "hf_0f3a9c1dAbCdEfGhIjKlMnOpQr"),
        ("RUN --gemini-key @", "0f3a9c1d-fish-99"),
    ],
    ids=["login", "header", "variable", "shape", "flag"],
)
def test_nor_of_one_that_the_command_holds(ctl, server, command, secret):
    ctl.write({"train.py": f"raise ValueError('rejected ' + bytes.fromhex('{secret[:16].encode().hex()}').decode())"})
    ctl.submit(command.replace("@", secret).replace("RUN", f"{PYTHON} train.py"), notify={"webhook": server.url})
    shown = [until(lambda: server.posts)[0]["content"], ctl("report", "-o", "-").out]
    assert all("rejected" in text and "0f3a9c1d" not in text for text in shown), shown[0]
