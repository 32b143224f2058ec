# shellcheck shell=bash
# Starts run_notebook.py with a Python that has papermill. The choice is made here, where the attempt runs.

pythons=(python python3)
# pipx and uv keep papermill in a separate environment, which the papermill script names.
if script=$(command -v papermill); then
  read -r first_line <"$script" || true
  first_line=${first_line#'#!'}
  if [[ $first_line == /*python* && $first_line != *' '* ]]; then pythons+=("$first_line"); fi
  script=$(readlink -f "$script" 2>/dev/null || echo "$script")
  pythons+=("${script%/*}/python")
fi

for python in "${pythons[@]}"; do
  if "$python" -c 'import importlib.util as u; u.find_spec("papermill").origin.strip()' 2>/dev/null; then
    exec "$python" "$TRAINCTL_NOTEBOOK_RUNNER/run_notebook.py"
  fi
done
echo "trainctl: papermill is not installed for any Python on the PATH ($PATH)" >&2
exit 127
