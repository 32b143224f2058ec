"""Real architectures, with random weights: recomputing keeps every bit, and saves much of a step's memory."""

import checks
import peft
import timm
import torch
import torchvision
import transformers
from twice import kept_share, same_weights


def holds(make, loss_of, shape, share):
    _, model = same_weights(lambda: make().train(), lambda *given: loss_of(*given).backward(), shape, steps=3)
    found = kept_share(model, loss_of, shape)
    assert found < share, found


def score(model, x):
    return model(x).square().mean()


def check_resnet():
    holds(torchvision.models.resnet50, score, (4, 3, 64, 64), 0.5)


def check_densenet():
    holds(lambda: torchvision.models.DenseNet(8, (4, 4, 4), drop_rate=0.1), score, (4, 3, 64, 64), 0.6)


def check_faster_r_cnn():
    def make():
        sizes = {"min_size": 96, "max_size": 96, "box_batch_size_per_image": 8}
        return torchvision.models.detection.fasterrcnn_resnet50_fpn(weights_backbone=None, num_classes=3, **sizes)

    def loss_of(model, x):
        targets = [{"boxes": torch.tensor([[8.0, 8, 60, 70]]), "labels": torch.tensor([1])}] * len(x)
        return sum(model(list(x), targets).values())

    holds(make, loss_of, (2, 3, 96, 96), 0.6)


def check_timms_vit():
    holds(
        lambda: timm.create_model("vit_tiny_patch16_224", img_size=96, drop_path_rate=0.2), score, (4, 3, 96, 96), 0.3
    )


def next_token(model, x):
    tokens = (x.abs() * 20).long().clamp(max=63)
    return model(input_ids=tokens, labels=tokens).loss


def check_gpt_2():
    config = transformers.GPT2Config(vocab_size=64, n_positions=32, n_embd=32, n_layer=6, n_head=2)
    holds(lambda: transformers.GPT2LMHeadModel(config), next_token, (64, 32), 0.3)


def check_t5():
    config = transformers.T5Config(
        vocab_size=64, d_model=32, d_ff=64, num_layers=4, num_heads=2, decoder_start_token_id=0
    )
    holds(lambda: transformers.T5ForConditionalGeneration(config), next_token, (64, 32), 0.4)


def check_llama_with_lora():
    def make():
        sizes = {"hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 6, "num_attention_heads": 2}
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=64, **sizes))
        return peft.get_peft_model(model, peft.LoraConfig(lora_dropout=0.1, target_modules="all-linear"))

    holds(make, next_token, (64, 32), 0.4)


if __name__ == "__main__":
    checks.main()
