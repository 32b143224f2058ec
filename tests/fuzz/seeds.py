"""The inputs that fuzzing starts from. `seeds.py FOLDER` writes them as FOLDER/TARGET/NUMBER."""

import json
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]

PROGRESS = [
    "Epoch 1/3\n 10/40 [====>....] - ETA: 1:02 - loss: 0.6931 - accuracy: 0.5\rEpoch 2/3\n",
    "Epoch 2/5\n\x1b[1m 7/50\x1b[0m ━━━━━━━━ 12s 250ms/step - loss: nan - val_loss: 1e-3\n",
    "Epoch 0:  25%|██▌   | 1,000/4,000 [00:10<1:00:30, 99.5it/s, loss=1.2, v_num=0]\rValidation:  50%|█ | 1/2 [00:01<?]\n",
    " 10%|█  | 10/100 [00:05<00:45,  2.00s/it]{'loss': 0.5, 'grad_norm': 1.5, 'epoch': 1.25}\n",
    "Epoch: [3][ 20/500]\tTime 0.1 (0.2)\tLoss 2.3e+00\niter 200: loss 1.5, time 30ms\nstep 3/9 eta: 2 days, 1:02:03\n",
    "Epoch 1/9 ━━━━╸━━━ 30/60 0:00:03 • 0:00:04 9.5it/s train_loss:\n 0.25\nTrain Epoch: 1 [640/60000 (1%)]\tLoss: 1.9\n",
]

TRACEBACKS = [
    'step 1 loss 2.0\n[rank1]: Traceback (most recent call last):\n[rank1]:   File "a.py", line 3, in <module>\n'
    "[rank1]:     step()\n[rank1]:     ^^^^^^\n[rank1]: KeyError: 'x'\n\n"
    "During handling of the above exception, another exception occurred:\n\nRuntimeError: NCCL error\n  exitcode  : -9\n",
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 7.79 GiB of "
    "which 1.10 GiB is free. Process 12 has 5.00 GiB memory in use. Including non-PyTorch memory, this process has 1.5 GiB "
    "memory in use. Of the allocated memory 1.2 GiB is allocated by PyTorch, and 99.00 MiB is reserved by PyTorch but "
    "unallocated.\n",
    "2026-01-02 03:04:05.678: W a.cc:1] \x1b[31mUserWarning\x1b[0m: x\n│ ❱ 3 │ f() │\nframe #0: c10::Error + 0x4 (0x7f in a.so)\n",
]

SCRIPTS = [
    "python train.py --batch-size 64 --accum=2 -j4 --fp16 --device cuda:1 --eval-batch-size 128 2>&1 | tee log",
    "B=32; cd run && CUDA_VISIBLE_DEVICES=0,1 torchrun --nproc_per_node 2 a.py --per_device_train_batch_size $B --bf16",
    'for s in 1 2; do python -m m data.batch_size="16" --seed ${s:-1} \\\n  --name {name}; done # {attempt}',
    "echo '{name}' \"{name}\" $'{name}\\n' $(echo {name} `cat {job_id}`) $(({attempt} + 1)) ${x:-{a}} \\{name}",
    "cat <<-E >a; cat <<'F'\n\t{name} $(echo {name})\n\tE\nx\nF\ncase {name} in a) (python a.py -b 8);; esac",
    "accelerate launch --num_processes 2 a.py --train_batch_size 4 --mixed_precision bf16; yolo train batch=16 device=0",
]

JOBS = [
    """\
name: resnet
command: python train.py --batch-size {batch_size} --lr {lr}
workdir: ~/work
env: &env {A: "x\\u00e9", B: '{name}', C: 007}
batch_size: {start: 256, min: 8}
grad_accum: 2
workers: 8
precision: bf16
device: auto
knobs: {batch_size: --bs, workers: false}
resources: {gpus: 1, gpu_memory: 1.5GiB, memory: 32 GB, cpus: 8, nodes: 2}
retry: {max_attempts: 20, backoff: 2s, cpu_fallback: auto, keep_results: no, stall_timeout: 1h30m}
timeout: 1:30:00
stop: {signal: TERM, grace: 30}
checkpoint: {glob: "out/*.pt", args: "--resume {checkpoint}"}
expect: ["out/{name}.pt"]
hook: scale
priority: -1
after: [prepare, 7]
sweep: {lr: [0.1, a b], workers: [1, 2]}
notify: {when: [failed], command: [./tell.sh], webhook: "https://example.org/a", desktop: true}
executor: slurm
slurm: {partition: gpu, time: 2h, setup: [module load cuda], args: --exclusive}
""",
    "notebook: a.ipynb\nkernel: k\noutput: o/{job_id}.ipynb\nsweep: {lr: [1e-4]}\n"
    "parameters:\n  a: &a {x: [1, .5, 0x1f, ~, yes]}\n  b:\n    <<: *a\n    y: |\n      text\n  lr: {lr}\n",
    '{"command": ["bash", "-c", "echo {a} \\ud83d\\ude00"], "sweep": [{"a": ["$x"]}], "expect": "{a}"}',
    "max_parallel: 2\r\ngpus: 0,GPU-1\r\nlog_limit: 1G\r\nsilence_limit: 5m\r\nuse_cgroups: off\r\n",
    "command: x\n".encode("utf-16"),
]


def rule_examples():
    for path in sorted((ROOT / "config" / "rules").glob("*.yaml")):
        for rule in yaml.safe_load(path.read_text()).get("rules", []):
            yield from rule["matches"] if isinstance(rule["matches"], list) else [rule["matches"]]


SEEDS = {
    "log": [*TRACEBACKS * 20, *PROGRESS, *rule_examples()],
    "progress": PROGRESS,
    "mask": [
        "A=1 HF_TOKEN='a b' python a.py --password x --token=y --max_tokens 3 https://me:pw@example.org/?key=k",
        'Authorization: Bearer abc.def\n{"api_key": "v"}\n-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----',
        "environ({'A': 'b', 'C': 'd'})\ndeclare -x A=\"b\"\nA=1\nB=2\nC=3\n",
    ],
    "shell": SCRIPTS,
    "command": SCRIPTS,
    "config": [
        "yaml\ndata: &d\n  batch_size: 64  # a\n  num_workers: '4'\nprecision: bf16\nl: [1, 2]\ndevice: cuda\ne: *d\n",
        'json\n{"batch_size": 64, "fp16": {"enabled": true}, "device": "cuda", "s": "\\ud83d\\ude00"}',
        'json\n{"train_batch_size": 64, "train_micro_batch_size_per_gpu": 8, "zero_optimization": {"stage": 2}}',
        'toml\n[data]\nbatch_size = 64 # a\ndevice = "cuda"\nt = {a = 1, b = [2]}\ns = """\nx = 1\n"""\n',
        "cfg\n[net]\nbatch=64\nsubdivisions=8\n",
        'prototxt\nlayer { data_param { batch_size: 64 } include { phase: TRAIN } }\nnet: "n.prototxt"\nsolver_mode: GPU\n',
        "py\np.add_argument('-b', '--batch-size', default=64)\nB = 2 * 8\nDataLoader(d, batch_size=B, shuffle=True)\n",
    ],
    "notebook": [
        "# parameters\nbatch_size = 64\ndevice = 'cuda'\n\fdtype: T = torch.bfloat16; num_workers = 2 * 2  # a\n",
        '%%time\nBATCH_SIZE = 1_024\n!ls\ns = """\nx = 1\n"""\ndevice = torch.device("cuda")\n\ff(a,\n  batch_size=3)\n',
    ],
    "job": JOBS,
    "units": ["8G", "1.5 GiB", "1023", "3 PB", "1h30m", "2 days 500ms", "1:30:00", "59.99"],
    "request": [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "job.list", "params": {"jobs": [1, "é"]}, "protocol": 1}),
        json.dumps({"id": {"$bytes": "ff"}, "method": "job.submit", "params": {"spec": {"a": [[{"$bytes": "e9"}]]}}}),
    ],
    "record": [
        "version=1\ntoken=t\nargument=a\\nb\\\\\nvariable=A=1\ntrait=umask=18\ngrace_ms=5\nleader=7\n.\n",
        "version=1\nended_by=job\ncode=1\nsignal=9\nended_ms=1\nunmatched_trait=x\n.\n",
    ],
    "brief": ["7\ta\tlr=1\t0\tfailed\t2\t1500\t0\tb\\n\\\\\n6\tc\t\t6\tqueued\t0\t0\t1\t\n"],
    "slurm": [
        "12|PENDING||Resources|/a/b\n13|TIMEOUT|n[1-2]|None|/c\n",
        "sbatch: a\n12;c\n*** JOB 1 CANCELLED AT 1 ***\n",
    ],
}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / str(number) for number in range(len(SEEDS[target]))]
    for number, seed in enumerate(SEEDS[target]):
        paths[number].write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    return paths


if __name__ == "__main__":
    for name in SEEDS:
        write_seeds(name, Path(sys.argv[1]) / name)
