#!/usr/bin/env bash
# Install the committed code outside the checkout, and run the main commands with it.
#
#   scripts/check_installs.sh                          every case
#   scripts/check_installs.sh wheel lowest 3.13        one case: origin, versions and Python
#   scripts/check_installs.sh wheel newest 3.14 gis    the same, with an extra
#
# The origin is wheel, sdist, git or windows (a clone without symbolic links, in which `serve` is
# started). The versions are pinned (constraints.txt), newest or lowest (the lower bounds in
# pyproject.toml). It needs uv, which finds or fetches each Python.
# INSTALLER=pip installs with pip, which can choose other versions than uv, and has no lowest.
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
installer=${INSTALLER:-uv}
# The newest for which every dependency has a wheel.
newest=3.14

if [[ $# -eq 3 || $# -eq 4 ]]; then
  cases=("$*")
elif [[ $# -eq 0 ]]; then
  cases=({wheel,sdist,git}" pinned 3.11" "wheel newest "{3.11,"$newest"})
  cases+=("windows pinned 3.11" "wheel newest $newest "{gis,networks,photos})
  if [[ $installer == uv ]]; then
    cases+=("wheel lowest "{3.11,3.13})
  fi
else
  echo "Usage: $0 [wheel|sdist|git|windows pinned|newest|lowest PYTHON [EXTRA]]" >&2
  exit 2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$repository" "$work/source"
uv build --quiet --out-dir "$work/dist" "$work/source"

make_environment() {
  local python=$1
  if ! uv venv --quiet --python "$python" venv; then
    micromamba create --yes --quiet --prefix "$PWD/python" --channel conda-forge "python=$python"
    uv venv --quiet --python python/bin/python venv
  fi
}

install() {
  local origin=$1 versions=$2 extra=$3 wanted
  case $origin in
    wheel) wanted=("$work"/dist/*.whl) ;;
    sdist) wanted=("$work"/dist/*.tar.gz) ;;
    git) wanted=("git+file://$work/source") ;;
    windows)
      git clone --quiet -c core.symlinks=false -c core.autocrlf=true "$work/source" clone
      wanted=("$PWD/clone")
      ;;
    *) echo "The origin is wheel, sdist, git or windows." >&2; exit 2 ;;
  esac
  if [[ -n $extra ]]; then
    wanted=("firesift[$extra] @ ${wanted[0]/#\//file:///}")
  fi
  case $versions in
    pinned) wanted+=(--constraint "$work/source/constraints.txt") ;;
    newest) ;;
    # Only what is named here counts as direct, and the wheel alone would name nothing.
    lowest) wanted+=(--resolution lowest-direct --requirement "$work/source/pyproject.toml") ;;
    *) echo "The versions are pinned, newest or lowest." >&2; exit 2 ;;
  esac
  if [[ $installer == pip ]]; then
    venv/bin/python -m ensurepip >/dev/null
    venv/bin/python -m pip install --quiet --no-compile "${wanted[@]}"
  else
    uv pip install --quiet --python venv "${wanted[@]}"
  fi
}

for case in "${cases[@]}"; do
  read -r origin versions python extra <<<"$case"
  echo "== $origin, $versions versions, Python $python, ${extra:-no extra}, by $installer"
  mkdir "$work/case"
  cd "$work/case"
  make_environment "$python"
  install "$origin" "$versions" "$extra"
  echo "It weighs $(du -sm venv | cut -f1) MiB."
  trial=${extra:-main}
  if [[ $origin == windows ]]; then
    trial=serve
  fi
  venv/bin/python -I "$work/source/scripts/try_install.py" "$work/source" "$trial"
  cd "$work"
  rm -rf case
done
echo "All passed."
