"""The observer, changes inside the process and recomputing, on a real card."""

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

    def test_recomputing_after_a_real_oom_gives_the_same_weights(self):
        self.needs("torch")
        # A step keeps about 0.4 of the card, of which the job may have 0.25.
        arguments = ["--dropout", "0.1", "--rows", self.share(0.4) // (16 * 17 * 1024)]
        _, whole = self.trained(*arguments, hook=False)
        cap = {"gpu_memory": self.share(0.25)}
        done, rescued = self.trained(*arguments, resources=cap, after=[("gpu_oom", "recompute")])
        self.assertIn("CUDA out of memory", done["attempts"][0]["evidence"])
        self.assertEqual((rescued["digest"], done["fidelity"]), (whole["digest"], "exact"))
