#!/usr/bin/env bash
# Shows trainctl's recoveries, in a state folder of its own. `./dev demo` runs it with trainctl and a Python that has
# PyTorch and scikit-learn on the PATH. It exits non-zero if a job does not end as announced.
set -euo pipefail
cd "$(dirname "$0")"

TRAINCTL_HOME=$(mktemp -d)
export TRAINCTL_HOME PYTHONDONTWRITEBYTECODE=1
trap 'trainctl daemon stop >/dev/null; rm -rf "$TRAINCTL_HOME"' EXIT
ulimit -c 0

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

heading() { printf '\n%s== %s%s\n' "$bold" "$1" "$plain"; }

# expect STATUS ARGUMENT...: shows a trainctl command, runs it, and checks its exit status.
expect() {
  local wanted=$1 status=0
  shift
  printf '%s$ trainctl %s%s\n' "$bold" "$*" "$plain"
  trainctl "$@" 2>&1 || status=$?
  if [[ $status != "$wanted" ]]; then
    echo "demo: that exited with $status, not $wanted" >&2
    exit 1
  fi
}

heading "A PyTorch script, run by hand with all the memory that it wants"
cd residual
printf '%s$ python train.py%s\n' "$bold" "$plain"
python train.py | tee "$TRAINCTL_HOME/by-hand"

heading "The same command, with too little memory"
expect 0 run --memory 750M -- python train.py
echo
expect 0 explain train
if ! trainctl logs train | cmp -s - "$TRAINCTL_HOME/by-hand"; then
  echo "demo: the rescued job did not end with the same weights" >&2
  exit 1
fi
cd ..

heading "A network in NumPy, whose batch is split"
expect 0 run digits/numpy.yaml

if [[ $(uname) == Linux ]]; then
  heading "The same, when the allocator refuses the batch"
  expect 0 run --name digits-refused -- \
    python digits/train_numpy.py --batch-size 1024 --accum 1 --budget-mib 300
fi

heading "Turi Create aborts on a Metal assertion (a stand-in, as are the rest)"
expect 0 run --name turi -- python stand_ins/job.py turi

heading "TensorFlow 1.6 reserves the whole GPU, and dies of it"
expect 0 run --name tensorflow -- python stand_ins/job.py tensorflow

heading "A CUDA library is installed, but the loader does not look there"
mkdir -p "$TRAINCTL_HOME/cuda/lib"
touch "$TRAINCTL_HOME/cuda/lib/libcudart.8.0.dylib"
CUDA_HOME=$TRAINCTL_HOME/cuda expect 0 run --name cudart -- python stand_ins/job.py dyld

heading "Jobs that no retry can save run once, and are explained"
expect 1 run --name pycaffe -- python stand_ins/job.py caffe
echo
expect 1 run --name mxnet -- python stand_ins/job.py mxnet

heading "All of them"
expect 0 status
