"""Which card a job gets, and when."""

from machine import MIB, GpuTest, cards, column, nvidia_smi


class Discovery(GpuTest):
    def test_gpus_agrees_with_nvidia_smi(self):
        with self.outsider_holding(0.3):
            shown = self.ctl.json("gpus")
            real = cards()
            processes = nvidia_smi("--query-compute-apps=gpu_uuid,pid")
        self.assertEqual((shown["vendor"], shown["driver"]), ("nvidia", self.card.driver))
        self.assertFalse(shown["problem"])
        self.assertEqual(
            [(gpu["index"], gpu["uuid"], gpu["name"]) for gpu in shown["gpus"]],
            [(card.index, card.uuid, card.name) for card in real],
        )
        gpu, card = next(pair for pair in zip(shown["gpus"], real) if pair[1].uuid == self.card.uuid)
        self.assertAlmostEqual(gpu["memory_total"], card.total, delta=4 * MIB)  # nvidia-smi rounds.
        self.assertAlmostEqual(gpu["memory_used"], card.used, delta=128 * MIB)  # A desktop's use wavers.
        self.assertAlmostEqual(gpu["memory_free"], card.free, delta=128 * MIB)
        self.assertGreaterEqual(gpu["memory_used"], self.share(0.3))
        self.assertEqual((gpu["health"], gpu["jobs"], gpu["memory_promised"]), ("ok", [], 0))
        # Not the holder's own pid: in a container, the driver knows it by another, or does not list it.
        pids = {int(row[1]) for row in processes if row[0] == card.uuid}
        self.assertLessEqual(pids, {process["pid"] for process in gpu["processes"]})
        self.assertFalse([process for process in gpu["processes"] if process["job"]])


class Placement(GpuTest):
    def setUp(self):
        super().setUp()
        self.needs("torch")

    def test_a_job_waits_for_a_busy_card(self):
        with self.outsider_holding(0.6):
            job = self.submit("train.py", "--sample-bytes", self.share(0.6) // 64)
            # Once a later job has run, the scheduler has had its chance to start this one.
            self.succeeds(self.submit("-c", "pass", resources={"gpus": 0}))
            waiting = self.ctl.job(job)
            self.assertEqual((waiting["state"], waiting["attempts"]), ("queued", []))
            self.assertRegex(waiting["reason"], "GPU|card")
        self.succeeds(job)
        self.assert_trained(job, on_card=True)

    def test_a_card_is_taken_after_the_job_has_started(self):
        job = self.submit("train.py", "--batch-size", 64, "--sample-bytes", self.share(0.6) // 64, "--gate", "go")
        self.until_at_gate(job)
        with self.outsider_holding(0.6):
            self.open_gate()
            self.until_job(job, lambda now: now["attempts"][0]["remedy"])
        done = self.succeeds(job, after=[("gpu_busy", "wait", "other_gpu")])
        self.assertEqual((column(done, "batch_size"), done["altered"]), ([64, 64], []))
        self.assert_trained(job, on_card=True)

    def test_a_job_that_asks_for_no_gpu_sees_none(self):
        job = self.submit("train.py", resources={"gpus": 0})
        self.assertEqual(self.succeeds(job)["altered"], [])
        self.assert_trained(job, on_card=False)

    def test_a_script_that_names_another_card_stays_on_its_own(self):
        job = self.submit("train.py", "--choose", len(cards()))
        self.succeeds(job)
        self.assert_trained(job, on_card=True)


class Caps(GpuTest):
    # A context and its libraries, which no framework's allocator counts.
    OVERHEAD = 1536 * MIB

    def submit_greedy(self, framework, cap):
        arguments = ["fill.py", framework, "--bytes", 2 * cap, "--make-do", "--gate", "go"]
        return self.submit(*arguments, resources={"gpu_memory": f"{cap // MIB}MiB"})

    def assert_held_to(self, job, cap):
        found = self.report(job)
        self.assertEqual((found["on_gpu"], found["visible"]), (True, [self.card.uuid]))
        self.assertRegex(found["refusal"], "(?i)out of memory|resource.?exhausted", found)
        self.assertLessEqual(found["held"], cap)
        self.assertGreater(found["held"], cap * 0.7, found)  # Allocators lose some to rounding.

    def check_cap(self, framework):
        self.needs(framework)
        cap = self.share(0.25)
        job = self.submit_greedy(framework, cap)
        self.until_at_gate(job)
        self.assert_held_to(job, cap)
        self.assertLess(self.taken(), cap + self.OVERHEAD)
        self.open_gate()
        self.succeeds(job)

    def test_pytorch(self):
        self.check_cap("torch")

    def test_tensorflow(self):
        self.check_cap("tensorflow")

    def test_jax(self):
        self.check_cap("jax")

    def test_two_capped_jobs_share_the_card(self):
        self.needs("torch")
        cap = self.share(1 / 3)
        jobs = [self.submit_greedy("torch", cap) for _ in range(2)]
        for job in jobs:
            self.until_at_gate(job)
            self.assert_held_to(job, cap)
        self.assertGreater(self.taken(), 2 * cap * 0.7)
        gpu = next(gpu for gpu in self.ctl.json("gpus")["gpus"] if gpu["uuid"] == self.card.uuid)
        self.assertCountEqual(gpu["jobs"], jobs)
        self.open_gate()
        for job in jobs:
            self.assertEqual(column(self.succeeds(job), "gpus"), [[self.card.uuid]])
