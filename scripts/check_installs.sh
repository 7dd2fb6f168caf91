#!/usr/bin/env bash
# Install the committed code from a wheel, an sdist and a git URL, and run the demo with each.
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repository" source
python3 -m venv tools
tools/bin/pip install --quiet build
tools/bin/python -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
rm -rf source

python3 -m venv user
for origin in dist/*.whl dist/*.tar.gz "git+file://$repository"; do
  echo "== $origin"
  user/bin/pip install --quiet --constraint "$repository/constraints.txt" "$origin"
  user/bin/firesift models | grep starter
  user/bin/firesift demo
  user/bin/pip uninstall --quiet --yes firesift
  rm -rf firesift-demo
done
