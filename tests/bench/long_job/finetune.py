"""A Llama under Transformers' Trainer, whose logits take most of a step's memory, so that only a split helps."""

from pathlib import Path

import torch
import transformers

(arguments,) = transformers.HfArgumentParser(transformers.TrainingArguments).parse_args_into_dataclasses()
with open("attempts", "a") as attempts:
    print(arguments.per_device_train_batch_size, file=attempts)
torch.manual_seed(0)
sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=16000, **sizes))
rows = [{"input_ids": each, "labels": each} for each in torch.randint(16000, (512, 128))]
start = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
status = Path("/proc/self/status").read_text()
transformers.Trainer(model, arguments, train_dataset=rows).train()
end = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
Path("moves").write_bytes((end - start).numpy().tobytes())
Path("before").write_text(status)
Path("after").write_text(Path("/proc/self/status").read_text())
