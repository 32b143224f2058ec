#!/usr/bin/env bash
# Usage: tools/package.sh PYTHON
# Packs the programs in build/ into build/packages/. PYTHON has `build` and setuptools.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
packages=$PWD/build/packages
umask 022

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rm -rf "$packages"
mkdir -p "$packages"

cpack --config build/CPackConfig.cmake -B "$scratch/cpack" >"$scratch/log" || { cat "$scratch/log" && exit 1; }
find "$scratch/cpack" -maxdepth 1 -type f -exec mv {} "$packages" \;

# From a copy, since a Python build leaves files in its source folder.
cp -RL client/python "$scratch/python"
rm -rf "$scratch/python/build" "$scratch"/python/*.egg-info
"$python" -m build --no-isolation --wheel --outdir "$packages" "$scratch/python" >"$scratch/log" 2>&1 || { cat "$scratch/log" && exit 1; }

if [[ -e .git ]]; then packaging/homebrew/prepare.sh "$packages/homebrew" >/dev/null; fi
find build/packages -type f | sort
