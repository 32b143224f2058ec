#!/usr/bin/env bash
# Usage: packaging/homebrew/prepare.sh FOLDER
# Writes a source archive of the last commit into FOLDER, and a formula that installs from that archive.
set -euo pipefail
mkdir -p "${1:?name the folder for the formula}"
folder=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."

version=$(git show HEAD:CMakeLists.txt | sed -n 's/^project(trainctl VERSION \([0-9.]*\).*/\1/p')
archive=$folder/trainctl-$version.tar.gz
git archive --prefix="trainctl-$version/" --output="$archive" HEAD

python3 - "$archive" >"$folder/trainctl.rb" <<'END'
import hashlib, pathlib, sys

archive = pathlib.Path(sys.argv[1])
formula = pathlib.Path("packaging/homebrew/trainctl.rb").read_text()
digest = hashlib.sha256(archive.read_bytes()).hexdigest()
print(formula.replace("@URL@", archive.as_uri()).replace("@SHA256@", digest), end="")
END
echo "$folder/trainctl.rb"
