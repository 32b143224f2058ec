"""The observer, and changes inside the process, on a real card."""

from machine import GpuTest


class Observer(GpuTest):
    def trained(self, *arguments, after=(), **keys):
        job = self.submit("network.py", *arguments, **keys)
        done = self.succeeds(job, after)
        self.assertNotIn("start-up hook could not", self.ctl.log(job))
        self.assertEqual(self.report(job)["device"], "cuda")
        return done, self.report(job)

    def test_it_changes_no_bit_of_a_healthy_job_and_never_waits_for_the_card(self):
        self.needs("torch")
        _, plain = self.trained("--dropout", "0.1", "--never-wait", hook=False)
        done, observed = self.trained("--dropout", "0.1", "--never-wait")
        self.assertEqual((observed["digest"], done["fidelity"]), (plain["digest"], "exact"))
        seen = done["attempts"][0]["observed"]
        self.assertEqual((seen["batch_size"], seen["updates"], seen["samples"]), (16, 4, 64))

    def test_a_default_batch_size_is_split_after_a_real_oom(self):
        self.needs("torch")
        _, whole = self.trained(hook=False)
        done, split = self.trained("--sample-bytes", self.share(1.4) // 16, after=[("gpu_oom", "smaller_batch")])
        first, last = (attempt["observed"] for attempt in done["attempts"])
        self.assertEqual((first["phase"], last["batch_size"], last["grad_accum"]), ("train", 8, 2))
        self.assertEqual((done["fidelity"], done["altered"]), ("assumed", []))
        for ours, theirs in zip(split["last"], whole["last"]):
            self.assertAlmostEqual(ours, theirs, places=5)
