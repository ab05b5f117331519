#!/usr/bin/env bash
# Trains the shipped model, and puts it in place of the one in the package.
set -euo pipefail
usage="usage: recipes/rebuild.sh DATA_FOLDER VECTOR_FILE"
data=$(realpath "${1:?$usage}")
vectors=$(realpath "${2:?$usage}")
root=$(realpath "$(dirname "$0")/..")
recipe=$root/recipes/shipped.toml
inputs=$root/runs/shipped-inputs
run=$root/runs/shipped
bundle=$root/runs/shipped-bundle

mkdir -p "$inputs"
ln -sfn "$data"/*.csv.gz "$data/social" "$data/conversations" "$inputs"
git -C "$root" archive --prefix=rudeness_teacher/ d647e96:worker/hushwire/default_bundle | tar -x -C "$inputs"
python3 "$root/dev.py" teach "$recipe" --data "$inputs" --vectors "explosion=$vectors"
python3 "$root/dev.py" train "$recipe" --data "$inputs" --vectors "explosion=$vectors" --out "$run"
rm -rf "$bundle"
python3 "$root/dev.py" export "$run" --out "$bundle"
rm -rf "$root/worker/hushwire/default_bundle"
mv "$bundle" "$root/worker/hushwire/default_bundle"
