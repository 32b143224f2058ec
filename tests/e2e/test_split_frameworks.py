"""Splits under the frameworks whose plan can be read. `equivalent` must mean the same weights."""

import pytest
from harness import column
from rescues import activate, full_python, rescue, run_short

pytestmark = [pytest.mark.full, pytest.mark.trainers]

TRAINER = """
import os, sys, torch, transformers
from kit import *
from transformers import HfArgumentParser, Trainer, TrainingArguments

class Model(Net):
    def forward(self, x, labels):
        return {"loss": torch.nn.functional.mse_loss(super().forward(x), labels)}

def dataset(count=64):
    return [{"x": x, "labels": y} for x, y in data(count)]

def tiny(cls, config):
    torch.manual_seed(0)
    model = cls(config)
    model.register_forward_pre_hook(lambda _, __, given: use_memory(len(given["input_ids"])), with_kwargs=True)
    return model

TOKENS = torch.randint(1, 30, (64, 8), generator=torch.Generator().manual_seed(2))
USUAL = dict(output_dir="out", optim="sgd", learning_rate=0.1, num_train_epochs=2, report_to=[], save_strategy="no")

def run(model, arguments, rows, **options):
    trainer = Trainer(model, arguments, train_dataset=rows)
    trainer.train(**options)
    finish(model, updates=trainer.state.global_step)
"""


@pytest.mark.parametrize("python", ["trainers", "transformers5"])
class TestTrainer:
    @pytest.fixture
    def ctl(self, ctl, python):
        return activate(ctl, full_python(python))

    def test_values_assigned_after_the_arguments_are_built_and_a_short_last_batch(self, ctl):
        script = """
arguments = TrainingArguments(**USUAL, warmup_steps=2)
arguments.per_device_train_batch_size = 16
arguments.gradient_accumulation_steps = 2
run(Model(), arguments, dataset(77))
"""
        done = rescue(ctl, TRAINER + script)
        assert done.is_same("equivalent") and done.sizes == (8, 4)
        asked, ran = done.job["receipt"]["asked"], done.job["receipt"]["ran"]
        assert asked["updates"] == ran["updates"] == done.expected["updates"]
        assert asked["samples_per_update"] == ran["samples_per_update"] == 32

    def test_a_classifier_whose_loss_trainer_does_not_divide(self, ctl):
        script = """
config = transformers.BertConfig(vocab_size=30, hidden_size=8, num_hidden_layers=1, num_attention_heads=1,
                                 intermediate_size=8, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
rows = [{"input_ids": each, "labels": int(each[0] > 20)} for each in TOKENS]
run(tiny(transformers.BertForSequenceClassification, config), TrainingArguments(**USUAL, per_device_train_batch_size=16), rows)
"""
        assert rescue(ctl, TRAINER + script).is_same("equivalent")

    def test_a_language_model_with_padding_behind_a_wrapper_that_sets_the_accumulation(self, ctl):
        script = """
config = transformers.LlamaConfig(vocab_size=30, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
rows = [{"input_ids": each, "labels": each.masked_fill(torch.arange(8) > 1 + n % 7, -100)} for n, each in enumerate(TOKENS)]
run(tiny(transformers.LlamaForCausalLM, config), HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()[0], rows)
"""
        flags = "--output_dir out --optim sgd --learning_rate 0.1 --report_to none --gradient_accumulation_steps 2"
        ctl.write({"run.sh": f'python train.py {flags} "$@"'})
        done = rescue(ctl, TRAINER + script, command="bash run.sh --per_device_train_batch_size 16")
        assert done.is_same("equivalent") and done.sizes == (8, 4)

    @pytest.mark.parametrize("resumes", ["by_trainctl", "by_itself"])
    def test_it_resumes_in_code_and_keeps_the_new_size(self, ctl, resumes):
        script = f"""
class Growing(Model):
    def forward(self, x, labels):
        if not os.path.exists("out/checkpoint-2/trainer_state.json"):
            return {{"loss": torch.nn.functional.mse_loss(self.layers(x), labels)}}
        return super().forward(x, labels)
arguments = TrainingArguments(**dict(USUAL, save_strategy="steps"), save_steps=2, per_device_train_batch_size=16)
options = dict(resume_from_checkpoint=True) if {resumes == "by_itself"} and os.path.exists("out/checkpoint-2") else {{}}
run(Growing(), arguments, dataset(), **options)
"""
        done = rescue(ctl, TRAINER + script)
        assert done.is_same("assumed") and done.causes == ["host_oom", "none"]
        assert done.job["attempts"][-1]["observed"]["updates"] == 6
        assert "from the beginning" not in done.explanation


class TestAroundTrainer:
    @pytest.fixture
    def ctl(self, ctl):
        return activate(ctl, full_python("transformers5"))

    TOKENIZER = """
import datasets, tokenizers
words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(30)}, "0"))
words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="0", eos_token="1")
texts = [" ".join(map(str, each.tolist())) for each in TOKENS]
"""

    def test_a_ranking_loss_makes_a_split_changed(self, ctl):
        script = """
import sentence_transformers as st
from sentence_transformers import losses, models
torch.manual_seed(0)
model = st.SentenceTransformer(modules=[models.StaticEmbedding(words, embedding_dim=8)])
model.register_forward_pre_hook(lambda _, given: use_memory(len(given[0]["offsets"])))
pairs = datasets.Dataset.from_dict({"anchor": texts, "positive": [each[4:] for each in texts]})
arguments = st.SentenceTransformerTrainingArguments(**USUAL, per_device_train_batch_size=16)
st.SentenceTransformerTrainer(model, arguments, pairs, loss=losses.MultipleNegativesRankingLoss(model)).train()
finish(model)
"""
        assert rescue(ctl, TRAINER + self.TOKENIZER + script).is_changed("split")

    def test_grpo_keeps_its_generation_batch_and_its_evaluation_batch(self, ctl):
        script = """
import trl
config = transformers.LlamaConfig(vocab_size=30, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
torch.manual_seed(0)
model = transformers.LlamaForCausalLM(config)
model.model.layers[0].mlp.register_forward_pre_hook(lambda _, given: use_memory(len(given[0]) * torch.is_grad_enabled()))
(arguments,) = trl.TrlParser(trl.GRPOConfig).parse_args_and_config()
prompts, sizes = datasets.Dataset.from_dict({"prompt": texts[:8]}), []
def reward(completions, **_):
    sizes.append(len(completions))
    return [float(len(each)) for each in completions]
trl.GRPOTrainer(model, reward, arguments, prompts, prompts.select([0]), tokenizer).train()
finish(model, sizes=sizes)
"""
        command = (
            "python train.py --output_dir out --per_device_train_batch_size 8 --steps_per_generation 2 --max_steps 2"
            " --max_completion_length 3 --bf16 False --report_to none --eval_strategy steps --eval_steps 2"
        )
        done = rescue(ctl, TRAINER + self.TOKENIZER + script, room=4, command=command)
        assert (done.job["state"], done.sizes) == ("succeeded", (4, 2))
        assert done.result["sizes"] == done.expected["sizes"] == [16, 8]
        assert done.job["fidelity"] == "assumed"

    def test_accelerates_own_accumulation_is_the_one_that_grows(self, ctl):
        script = """
import argparse, accelerate, torch
from kit import *
parser = argparse.ArgumentParser()
parser.add_argument("--batch_size", type=int)
parser.add_argument("--gradient_accumulation_steps", type=int, default=1)
args = parser.parse_args()
accelerator = accelerate.Accelerator(gradient_accumulation_steps=args.gradient_accumulation_steps)
model = Net()
loader = torch.utils.data.DataLoader(data(), args.batch_size)
model, optimizer, loader = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.1), loader)
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(loss_of(model, batch))
        optimizer.step()
        optimizer.zero_grad()
finish(model)
"""
        # The launcher exports this for the accumulation in its file's `deepspeed_config`, which needs a GPU.
        ctl.write({"launch.sh": 'ACCELERATE_GRADIENT_ACCUMULATION_STEPS=2 exec python "$@"'})
        done = rescue(ctl, script, command="sh launch.sh train.py --batch_size 16 --gradient_accumulation_steps 1")
        assert done.is_same("assumed") and done.sizes == (8, 4)


LIGHTNING = """
import os, lightning, torch
from kit import *
from lightning.pytorch.cli import LightningCLI
from torch.utils.data import DataLoader

class Module(lightning.LightningModule):
    def __init__(self, batch_size: int = 16):
        super().__init__()
        self.net, self.size, self.validated = Net(), batch_size, []
    def training_step(self, batch):
        return loss_of(self.net, batch)
    def validation_step(self, batch):
        self.validated += [self.global_step] * len(batch[0])
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
    def train_dataloader(self):
        return DataLoader(data(75), self.size, shuffle=True, generator=torch.Generator().manual_seed(3))
    def val_dataloader(self):
        return DataLoader(data(), self.size)
    def on_fit_end(self):
        finish(self, validated=self.validated)

QUIET = dict(max_epochs=2, logger=False, enable_progress_bar=False, enable_model_summary=False, num_sanity_val_steps=0)
"""


class TestLightning:
    @pytest.fixture
    def ctl(self, ctl):
        return activate(ctl, full_python("trainers"))

    LIMITS = {"limit_train_batches": 4, "val_check_interval": 2, "limit_val_batches": 2}

    @pytest.mark.parametrize("place", ["code", "flags"])
    def test_limits_that_count_batches_grow(self, ctl, place):
        flags = "".join(f" --trainer.{name} {value}" for name, value in self.LIMITS.items())
        script, command = {
            "code": (f"lightning.Trainer(**QUIET, **{self.LIMITS}).fit(Module())", "python train.py"),
            "flags": (
                "LightningCLI(Module, trainer_defaults=QUIET, save_config_callback=None)",
                "python train.py fit --model.batch_size 16" + flags,
            ),
        }[place]
        done = rescue(ctl, LIGHTNING + script, command=command)
        assert done.is_same("equivalent") and done.result["validated"] == done.expected["validated"] != []

    def one_cycle(self, steps):
        return f"""{LIGHTNING}
loader = DataLoader(data(), 16)
class Scheduled(Module):
    def configure_optimizers(self):
        optimizer = super().configure_optimizers()
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.2, total_steps={steps})
        return [optimizer], [dict(scheduler=schedule, interval="step")]
lightning.Trainer(**QUIET).fit(Scheduled(), loader)
"""

    @pytest.mark.parametrize("steps", ["2 * len(loader)", "self.trainer.estimated_stepping_batches"])
    def test_one_cycle_keeps_its_length(self, ctl, steps):
        assert rescue(ctl, self.one_cycle(steps)).is_same("equivalent")

    def test_a_schedule_sized_by_the_smaller_batches_takes_the_split_back(self, ctl):
        done = rescue(
            ctl,
            self.one_cycle("2 * self.trainer.num_training_batches if self.trainer.estimated_stepping_batches else 0"),
        )
        assert done.is_changed("effective_batch") and done.causes == ["host_oom", "mismatch", "none"]

    def test_a_loss_that_is_a_sum_and_a_short_last_batch(self, ctl):
        script = """
class Summed(Module):
    def training_step(self, batch):
        return (self.net(batch[0]) - batch[1]).square().sum() / 20
lightning.Trainer(**QUIET).fit(Summed())
"""
        assert rescue(ctl, LIGHTNING + script).is_same("equivalent")

    def test_manual_optimisation_gets_the_batch_alone(self, ctl):
        script = """
class Manual(Module):
    def __init__(self, batch_size: int = 16):
        super().__init__(batch_size)
        self.automatic_optimization = False
    def training_step(self, batch):
        self.optimizers().zero_grad()
        self.manual_backward(loss_of(self.net, batch))
        self.optimizers().step()
LightningCLI(Manual, trainer_defaults=QUIET, save_config_callback=None)
"""
        done = rescue(ctl, LIGHTNING + script, command="python train.py fit --model.batch_size 16")
        assert done.is_changed("effective_batch") and done.causes == ["host_oom", "none"]

    def test_it_resumes_in_code(self, ctl):
        script = """
class Growing(Module):
    def training_step(self, batch):
        model = self.net if self.current_epoch else self.net.layers
        return loss_of(model, batch)
lightning.Trainer(**dict(QUIET, logger=True)).fit(Growing(), DataLoader(data(), 16))
"""
        done = rescue(ctl, LIGHTNING + script)
        assert done.is_same("assumed") and column(done.job, "checkpoint")[1].endswith("epoch=0-step=4.ckpt")
        assert done.job["attempts"][-1]["observed"]["updates"] == 4

    def test_keep_results_stops_at_batch_norm_without_a_second_attempt(self, ctl):
        ctl.write(
            {"train.py": LIGHTNING.replace("Net()", "Net(norm=True)") + "lightning.Trainer(**QUIET).fit(Module())"}
        )
        job, explanation = run_short(ctl, "python train.py", 8, retry={"keep_results": True})
        assert column(job, "remedy") == ["stop"] and "BatchNorm" in explanation


class TestKeras:
    @pytest.fixture
    def ctl(self, ctl):
        return activate(ctl, full_python("trainers"))

    def script(self, rows):
        return f"""
import keras
from kit import *
keras.utils.set_random_seed(0)
class Room(keras.layers.Layer):
    def compute_output_shape(self, shape):
        return shape
    def call(self, x):
        use_memory(0 if x.is_meta else len(x))
        return x
model = keras.Sequential([keras.Input((6,)), Room(), keras.layers.Dense(12, "tanh"), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.8)), "mse")
model.fit(*[each.numpy() for each in rows_for({rows})], batch_size=16, epochs=2, verbose=2)
finish(model)
"""

    def test_a_schedule_keeps_its_pace(self, ctl):
        assert rescue(ctl, self.script(64)).is_same("equivalent")

    def test_a_short_last_batch_makes_a_split_changed(self, ctl):
        assert rescue(ctl, self.script(68)).is_changed("split")
