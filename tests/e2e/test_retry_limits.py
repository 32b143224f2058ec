"""A retry never leaves the user worse off than one run by hand."""

import json
import pickle
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import GATE, column, until
from rescues import activate, full_python
from small_jobs import FITS, RESUMES, TRAIN, explained, program, told

GOES_ON = """
first = load(args.resume) + 1 if args.resume and os.path.exists(args.resume) else 1
tell("first", first)
for step in steps(6, first):
    need(args.batch_size if step == 4 else 1)
    save("out/last.pt", step)
    if step == 2:
        save("out/best.pt", step)
"""


def loaded(path):
    return pickle.loads(Path(path).read_bytes())


class TestAFinishedTraining:
    def test_is_not_repeated_for_a_later_step_that_runs_out_of_memory(self, small):
        program(small)
        program(small, "sample.py", "need(args.batch_size); tell('sampled', args.batch_size)")
        job = small.finish(f"{FITS} && python sample.py --batch_size 32")
        assert (job["state"], column(job, "cause"), told(small, "trained")) == ("failed", ["gpu_oom"], ["model.pt"])
        assert "train.py had finished" in job["reason"]
        small(*shlex.split(job["hint"].partition("trainctl ")[2]))
        assert (small.wait(2)["state"], told(small, "sampled")) == ("succeeded", [16])

    def test_is_not_repeated_for_a_step_that_is_no_python(self, small):
        program(small)
        small.write({"push": "#!/bin/sh\necho 'curl: (56) Recv failure: Connection reset by peer'; exit 56\n"})
        (small.folder / "push").chmod(0o755)
        job = small.finish(f"{FITS} && ./push model.pt")
        assert (len(job["attempts"]), job["hint"].rpartition("-- ")[2]) == (1, "./push model.pt")

    def test_is_not_repeated_for_a_later_seed_whose_command_is_given_without_its_secret(self, small):
        program(small, body="args.batch_size *= args.seed; train(args, f'{args.seed}.pt')", seed=0, api_key="")
        job = small.finish("for s in 1 3; do python train.py --batch_size 8 --seed $s --api_key k8Jq2mXw91; done")
        assert (job["state"], told(small, "trained")) == ("failed", ["1.pt"])
        assert job["hint"].endswith("train.py --batch_size 8 --seed 3 --api_key ***")

    def test_does_not_make_up_for_an_earlier_seed_that_failed(self, small):
        program(small, body="args.batch_size *= args.seed; train(args, f'{args.seed}.pt')", seed=0)
        small.write({"seeds.sh": "for s in 3 1; do python train.py --batch_size 8 --seed $s; done\n"})
        job = small.finish("bash seeds.sh")
        assert (job["state"], job["cause"], told(small, "trained")) == ("failed", "gpu_oom", ["1.pt"])
        assert "--seed 3" in job["hint"]

    @pytest.mark.parametrize(
        "first_step",
        ["save('packed.pkl', 1); print('packed 4/4')", "list(steps(4))"],
        ids=["makes no update", "writes no output"],
    )
    def test_is_not_a_step_that(self, small, first_step):
        program(small)
        program(small, "pack.py", first_step)
        job = small.finish(f"python pack.py --batch_size 64 && {TRAIN}")
        assert (job["state"], told(small, "trained")) == ("succeeded", ["model.pt"])

    @pytest.mark.parametrize("ending", ["raise SystemExit(1)", "exit(1)"])
    def test_is_not_one_that_reports_its_own_failure(self, small, ending):
        body = f"list(steps(4)); save('model.pt', 1)\nif args.batch_size > 16:\n    print('RuntimeError: CUDA out of memory.'); {ending}"
        program(small, body=body)
        assert column(small.finish(f"{TRAIN} && true"), "cause") == ["gpu_oom", "none"]

    @pytest.mark.parametrize(
        "body",
        [
            "list(steps(4)); [print('row', row) for row in range(300)]",
            "sys.stdout = os.fdopen(1, 'w', 1); list(steps(4))",
            "print('Epoch 3/3 accuracy 0.9')",
        ],
        ids=["a long report", "its own stream", "no loss"],
    )
    def test_is_known_by_its_steps_despite(self, small, body):
        program(small, body=body + "; save('model.pt', 1); tell('trained', 1)")
        small.finish(f"{FITS} && kill -SEGV $$")
        assert told(small, "trained") == [1]

    def test_of_a_fallback_makes_up_for_the_failure_before_it(self, small):
        program(small)
        program(small, "smaller.py")
        assert (column(small.finish(f"{TRAIN} || python smaller.py"), "cause"), told(small, "trained")) == (
            ["none"],
            ["model.pt"],
        )

    def test_has_a_hint_that_keeps_a_secret_in_its_variable(self, small):
        program(small)
        small.write({"upload.py": "raise KeyError(1)"})
        job = small.finish(f"{FITS} && python upload.py $UPLOAD_TOKEN", submitter={"UPLOAD_TOKEN": "k8Jq2mXw91"})
        assert "$UPLOAD_TOKEN" in job["hint"] and "k8Jq2mXw91" not in json.dumps(job)

    def test_is_not_one_whose_own_failure_a_script_swallows(self, small):
        program(
            small, body="if args.batch_size > 16:\n    print('RuntimeError: CUDA out of memory.'); raise SystemExit(1)"
        )
        small.write({"run.sh": f"{TRAIN}\necho over"})
        assert column(small.finish("bash run.sh"), "cause") == ["gpu_oom", "none"]

    @pytest.mark.parametrize(("status", "state"), [(1, "failed"), (0, "succeeded")])
    def test_is_judged_by_a_status_that_it_gives_in_silence(self, small, status, state):
        program(small, body=f"list(steps(4)); save('model.pt', 1); raise SystemExit({status})")
        small.write({"run.sh": f"{FITS}\necho over"})
        assert small.finish("bash run.sh")["state"] == state

    def test_is_not_one_that_exits_well_at_a_stop_signal(self, small):
        body = """
            import signal
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            list(steps(4))
            if not os.path.exists("model.pt"):
                save("model.pt", 1)
                time.sleep(600)
        """
        program(small, body=body)
        job = small.finish(f"{FITS} && true", retry={"stall_timeout": "3s", "backoff": "10ms"})
        assert column(job, "cause") == ["hang", "none"]

    def test_in_a_notebook_is_not_repeated(self, small):
        program(small)
        sources = [f"!{FITS}", "raise ConnectionResetError(104, 'Connection reset by peer')"]
        fields = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [{**fields, "source": source} for source in sources]
        small.write({"run.ipynb": json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})})
        job = small.wait(int(small("submit", "run.ipynb").out))
        assert (column(job, "remedy"), told(small, "trained")) == (["stop"], ["model.pt"])

    @pytest.mark.full
    @pytest.mark.trainers
    def test_of_a_hydra_multirun_is_not_repeated(self, small):
        script = """
import hydra, torch
from small import *
@hydra.main(config_path=".", config_name="config", version_base=None)
def main(cfg):
    need(cfg.batch_size)
    weight = torch.zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight], 0.1)
    weight.sum().backward()
    optimizer.step()
    torch.save(weight, f"model-{cfg.batch_size}.pt")
    tell("trained", cfg.batch_size)
main()
"""
        activate(small, full_python("trainers")).write({"train.py": script, "config.yaml": "batch_size: 4\n"})
        job = small.finish("python train.py -m batch_size=8,32")
        assert (job["state"], len(job["attempts"]), told(small, "trained")) == ("failed", 1, [8])
        assert job["hint"].endswith("python train.py batch_size=32")


class TestAFolderInTheWay:
    @pytest.mark.parametrize(
        ("guard", "command"),
        [
            ("os.makedirs('my runs/a')", TRAIN),
            ("assert not os.path.exists('my runs/a')", TRAIN),
            ("if os.path.exists('my runs/a'): sys.exit('Output directory (my runs/a) is not empty')", TRAIN),
            ("if os.path.exists('my runs/a'): print('done before, skipping'); sys.exit()", TRAIN),
            ("", f"mkdir -p 'my runs' && mkdir 'my runs/a' && {TRAIN}"),
            ("", f"[ -d 'my runs/a' ] || {TRAIN}"),
        ],
    )
    def test_is_set_aside(self, small, guard, command):
        small.write({"my runs/old/model.pt": "the user's"})
        program(small, body=f"{guard}\nsave('my runs/a/args.pkl', args.batch_size)\ntrain(args, 'my runs/a/model.pt')")
        job = small.finish(command)
        runs = small.folder / "my runs"
        assert (job["state"], loaded(runs / "a/model.pt")) == ("succeeded", 32)
        assert (loaded(runs / "a.attempt-1/args.pkl"), (runs / "old/model.pt").read_text()) == (32, "the user's")
        assert [kept["path"] for kept in job["kept"]] == [str(runs / "a.attempt-1")]
        assert job["reason"] == "finished at batch size 16 after running out of GPU memory"

    @pytest.mark.parametrize("other", ["user", "job", "checkpoint"])
    def test_stays_and_the_job_stops_with_its_first_cause_if_it_is_also_of_use_to_a(self, small, other):
        small.settings(max_parallel=2)
        body = "os.makedirs('out'); list(steps(3)); save('out/last.pt', 3); wait_for('ready'); train(args)"
        program(small, body=body, resume="")
        job = small.submit(TRAIN, **({"checkpoint": RESUMES} if other == "checkpoint" else {}))
        until((small.folder / "out/last.pt").exists)
        if other == "user":
            small.write({"out/notes.txt": "mine"})
        if other == "job":
            small.until_logged(small.submit(f"ls out; {GATE}"), "last.pt")
        small.write({"ready": ""})
        job = small.wait(job)
        assert (job["state"], job["cause"], len(job["attempts"])) == ("failed", "gpu_oom", 2)
        why = {
            "user": "did not write out/notes.txt",
            "job": "another job uses it",
            "checkpoint": "holds the checkpoint",
        }
        assert why[other] in job["reason"] and not list(small.folder.glob("out.*"))

    def test_that_the_user_made_is_there_again(self, small):
        (small.folder / "out").mkdir()
        body = "if os.listdir('out'): sys.exit('out holds an earlier run')\nopen('out/log', 'w').close(); train(args)"
        program(small, body=body)
        assert small.finish(TRAIN)["state"] == "succeeded"

    def test_that_a_python_driver_skips_is_set_aside(self, small):
        program(small, body="os.makedirs('runs/1'); train(args, 'runs/1/model.pt')")
        small.write(
            {
                "all.py": f"import os, subprocess\nos.path.exists('runs/1') or subprocess.run({TRAIN.split()}, check=True)"
            }
        )
        assert (small.finish("python all.py")["state"], told(small, "trained")) == ("succeeded", ["runs/1/model.pt"])

    def test_that_has_one_seed_skipped_does_not_pass_for_success(self, small):
        program(small, body="os.makedirs(f'runs/{args.seed}'); train(args, f'runs/{args.seed}/model.pt')", seed=0)
        job = small.finish(f"for s in 1 2; do if [ ! -d runs/$s ]; then {TRAIN} --seed $s; fi; done")
        assert (job["state"], job["cause"], told(small, "trained")) == ("failed", "gpu_oom", ["runs/2/model.pt"])
        assert job["hint"].endswith("--seed 1")


class TestACheckpoint:
    def test_is_kept_from_a_retry_that_starts_over_and_outlives_clean(self, small):
        body = """
            for step in steps(9 if args.batch_size > 16 else 2):
                need(args.batch_size if step == 9 else 1)
                save("out/best.pt", step)
                save(f"out/epoch-{step}.pt", step)
        """
        program(small, body=body)
        job = small.finish(TRAIN)
        (kept,) = job["kept"]
        assert kept["path"] in explained(small, job)
        small("clean")
        names = {path.name: loaded(path) for path in Path(kept["path"]).rglob("*.pt")}
        assert names == {"best.pt": 8, "epoch-1.pt": 1, "epoch-2.pt": 2}

    def test_that_cannot_be_kept_stops_the_job(self, small, with_small_mount):
        disk = small.folder / "disk"
        disk.mkdir()
        small("daemon", "start", wrapper=with_small_mount(disk))
        program(small, body="list(steps(3)); save('disk/model.pt', bytes(700_000)); need(args.batch_size)")
        job = small.finish(TRAIN)
        assert (job["state"], job["cause"], column(job, "remedy")) == ("failed", "gpu_oom", ["stop"])
        assert "model.pt" in job["reason"] and "no space left" in job["reason"]

    @pytest.mark.parametrize(
        ("command", "start", "keys"),
        [
            (f"rm -rf out && {TRAIN}", "os.makedirs('out')", {}),
            ("bash run.sh", "", {}),
            (TRAIN, "shutil.rmtree('out', ignore_errors=True); os.makedirs('out')", {}),
            (f"rm -rf out && {TRAIN}", "", {"hook": False}),
        ],
        ids=["command", "script", "program", "without the hook"],
    )
    def test_survives_the_clearing_of_its_folder(self, small, command, start, keys):
        small.write({"run.sh": f"rm -rf out\n{TRAIN}\n"})
        program(small, body=f"{start}\n{GOES_ON}", resume="")
        job = small.finish(command, checkpoint=RESUMES, **keys)
        assert (job["state"], told(small, "first")) == ("succeeded", [1, 4])
        assert [loaded(path) for path in small.folder.rglob("best.pt")] == [2]
        assert keys or (job["kept"], (small.folder / ".trainctl-kept").exists()) == ([], False)

    def test_that_a_program_finds_by_itself_stays_where_it_is_and_no_copy_is_left(self, small):
        program(small, body=GOES_ON, resume="out/last.pt")
        job = small.finish(TRAIN)
        assert (told(small, "first"), job["fidelity"], job["kept"]) == ([1, 4], "assumed", [])
        assert not (small.folder / ".trainctl-kept").exists()

    def test_that_a_changed_retry_finds_by_itself_makes_it_changed(self, small):
        program(small, body=GOES_ON, resume="out/last.pt")
        assert small.finish(FITS)["fidelity"] == "exact"
        job = small.wait(int(small("retry", 1, "--set", "env.SEED=2").out))
        assert (job["fidelity"], job["altered"]) == ("changed", ["resume"])
        assert "resumed by itself from out/last.pt" in explained(small, job)


def test_a_batch_size_that_a_resuming_retry_is_given_reaches_the_program(small):
    program(small, body=GOES_ON + "tell('size', args.batch_size)", resume="")
    small.finish(TRAIN, checkpoint=RESUMES, retry={"max_attempts": 1})
    small.wait(int(small("retry", 1, "--set", "batch_size=8").out))
    assert (told(small, "first"), told(small, "size")) == ([1, 4], [8])


class TestOutputs:
    def test_name_the_result_and_the_folders_that_earlier_attempts_left(self, small):
        body = """
            folder = "output/train/" + str(args.batch_size)
            save(folder + "/args.pkl", 1)
            save(os.path.expanduser("~/.cache/tokens.pkl"), 1)
            train(args, folder + "/model_best.pt")
        """
        program(small, body=body)
        small.env["HOME"] = str(small.folder.with_name("user"))
        job = small.finish(TRAIN, notify={"command": 'echo "$TRAINCTL_MESSAGE" > notice'})
        result, left = (str(small.folder / "output/train" / size) for size in ("16", "32"))
        assert (job["outputs"], job["abandoned"]) == ([result], [left])
        assert f"The result is in: {result} Earlier attempts left these, which are not the result: {left}" in explained(
            small, job
        )
        notice = small.folder / "notice"
        assert left in until(lambda: notice.exists() and notice.read_text()) and result in notice.read_text()

    def test_name_single_files_in_a_folder_that_runs_share_and_what_expect_lists(self, small):
        small.write({"models/other.pt": ""})
        program(small, body="train(args, 'models/mine.pt')")
        job = small.finish(f"{FITS} && echo done > summary", expect=["summary"])
        assert job["outputs"] == [str(small.folder / "models/mine.pt"), str(small.folder / "summary")]


class TestInTheBackground:
    SLOW = "time.sleep(2.5); train(args)"

    @pytest.mark.parametrize(
        "command",
        [f"nohup {FITS} > log 2>&1 &", f"(sleep 2; {FITS}) &", f"setsid {FITS} & echo $! > pid", "nohup bash run.sh &"],
    )
    def test_a_training_holds_the_job(self, small, linux, command):
        program(small, body=self.SLOW)
        small.write({"run.sh": f"sleep 1.5\n{FITS}\n"})
        assert (small.finish(command)["state"], told(small, "trained")) == ("succeeded", ["model.pt"])

    def test_a_training_gives_the_job_its_status_and_is_rescued(self, small, linux):
        program(small)
        job = small.finish(f"nohup {TRAIN} > log 2>&1 &")
        assert (column(job, "cause"), column(job, "exit_code")) == (["gpu_oom", "none"], [1, 0])

    @pytest.mark.parametrize("rest", ["", " wait $! || true"])
    def test_a_script_that_cannot_start_fails_the_job(self, small, linux, rest):
        small.write({"train.py": "import no_such_module"})
        assert small.finish(f"nohup {FITS} > log 2>&1 &{rest}")["cause"] == "environment"
        assert small.finish(f"nohup python trian.py > log 2>&1 &{rest}")["state"] == "failed"

    def test_a_server_that_the_command_ends_fails_nothing(self, small):
        program(small, body="wait_for('serving'); train(args)")
        program(small, "serve.py", "os.mkdir('serving'); time.sleep(600)")
        assert small.finish(f"python serve.py & {FITS}; kill $!")["state"] == "succeeded"

    def test_a_training_can_be_cancelled(self, small):
        program(small, body="print('ready'); time.sleep(600)")
        job = small.submit(f"{FITS} &")
        small.until_logged(job, "ready")
        small("cancel", job)
        assert small.wait(job)["state"] == "cancelled"

    def test_an_idle_viewer_is_ended_after_the_training_and_a_busy_helper_is_not(self, small):
        program(small)
        small.write({"view.py": "import time; time.sleep(600)"})
        busy = "import time\nend = time.time() + 7\nwhile time.time() < end: pass\nopen('packed', 'w').close()"
        small.write({"pack.py": busy})
        assert small.finish(f"python view.py & {FITS}; python pack.py &")["state"] == "succeeded"
        assert (small.folder / "packed").exists()


class TestTheStopSignal:
    def test_reaches_a_trainings_helper_only_after_the_training_and_no_later_step_runs(self, small):
        body = """
            import signal, subprocess
            helper = subprocess.Popen(["sleep", "600"])
            def save_and_exit(*_):
                time.sleep(0.5)
                tell("helper", helper.poll(), subprocess.call(["sleep", "0.3"]))
                sys.exit(0)
            signal.signal(signal.SIGTERM, save_and_exit)
            print("ready")
            time.sleep(600)
        """
        program(small, body=body)
        job = small.submit(f"for seed in 1 2; do {FITS} | cat; done", stop={"grace": "10m"})
        small.until_logged(job, "ready")
        small("cancel", job)
        assert (small.wait(job)["state"], told(small, "helper")) == ("cancelled", [[None, 0]])

    @pytest.mark.full
    @pytest.mark.trainers
    def test_lets_a_real_trainer_with_workers_save_and_retry_goes_on_from_there(self, small):
        script = """
import torch, transformers
from small import *
class Model(torch.nn.Linear):
    def forward(self, x, labels):
        if not os.path.exists("hurry"):
            time.sleep(0.05)
        return {"loss": (super().forward(x) - labels).square().mean()}
class Teller(transformers.TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        tell("step", state.global_step)
torch.manual_seed(0)
rows = [{"x": torch.randn(3), "labels": torch.randn(1)} for _ in range(2000)]
arguments = transformers.TrainingArguments(
    sys.argv[1], per_device_train_batch_size=2, num_train_epochs=1, dataloader_num_workers=2, use_cpu=True,
    enable_jit_checkpoint=True, save_strategy="no", report_to=[])
trainer = transformers.Trainer(Model(3, 1), arguments, train_dataset=rows, callbacks=[Teller()])
trainer.train()
tell("weights", trainer.model.weight.tolist())
"""
        activate(small, full_python("transformers5")).write({"train.py": script})
        job = small.submit("python train.py out", stop={"grace": "2m"})
        until(lambda: len(told(small, "step")) > 3)
        small("cancel", job)
        assert small.wait(job)["state"] == "cancelled"
        (checkpoint,) = (small.folder / "out").glob("checkpoint-*")
        saved, before = int(checkpoint.name.partition("-")[2]), len(told(small, "step"))
        small.write({"hurry": ""})
        retried = small.wait(int(small("retry", job).out))
        assert (retried["state"], column(retried, "checkpoint")) == ("succeeded", [str(checkpoint)])
        assert told(small, "step")[before:] == list(range(saved + 1, 1001))
        subprocess.run(["python", "train.py", "by-hand"], cwd=small.folder, env=small.env, check=True)
        *_, resumed, by_hand = told(small, "weights")
        assert resumed[0] == pytest.approx(by_hand[0], abs=1e-4)
