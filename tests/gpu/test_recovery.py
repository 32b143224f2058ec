"""Real failures of a real card, and their remedies."""

from machine import GpuTest, column


class Recovery(GpuTest):
    def test_a_smaller_batch_cures_an_oom_and_is_remembered(self):
        self.needs("torch")
        arguments = ["--batch-size", "{batch_size}", "--accum", "{grad_accum}", "--sample-bytes", self.share(1.4) // 64]

        def check(job, done):
            self.assertEqual(done["altered"], [])
            self.assertEqual((self.report(job)["batch_size"], self.report(job)["accum"]), (32, 2))
            self.assert_trained(job, on_card=True)

        first = self.submit("train.py", *arguments, batch_size=64, grad_accum=1)
        rescued = self.succeeds(first, after=[("gpu_oom", "smaller_batch")])
        check(first, rescued)
        self.assertIn("CUDA out of memory", rescued["attempts"][0]["evidence"])
        self.assertIsNone(rescued["learned_from"])

        second = self.submit("train.py", *arguments, batch_size=64, grad_accum=1)
        repeated = self.succeeds(second)
        check(second, repeated)
        self.assertIsNotNone(repeated["learned_from"])

    def test_jax_gets_more_than_its_usual_three_quarters(self):
        self.needs("jax")
        job = self.submit("fill.py", "jax", "--bytes", self.share(0.8))
        done = self.succeeds(job, after=[("gpu_oom", "allocator")])
        self.assertEqual(done["altered"], [])
        self.assertTrue(self.report(job)["on_gpu"])
        self.assertGreater(self.report(job)["held"], self.share(0.79))

    def test_an_illegal_access_is_tried_once_more_and_then_leads_to_the_cpu(self):
        self.needs("torch")
        job = self.submit("train.py", "--stray", retry={"backoff": "0s"})
        done = self.succeeds(job, after=[("gpu_fault", "retry", "other_gpu"), ("gpu_fault", "cpu_mode")])
        self.assertIn("illegal memory access", done["attempts"][0]["evidence"])
        self.assertEqual((column(done, "cpu_mode"), done["altered"]), ([False, False, True], ["device"]))
        self.assert_trained(job, on_card=False)

    def test_cpu_mode_keeps_hard_coded_cuda_off_the_card(self):
        self.needs("torch")
        job = self.submit("train.py", "--insist", "--choose", self.card.uuid, device="cpu")
        self.succeeds(job)
        self.assert_trained(job, on_card=False)
