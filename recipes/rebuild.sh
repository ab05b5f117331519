#!/usr/bin/env bash
# Trains the shipped model, and puts it in place of the one in the package.
set -euo pipefail
usage="usage: recipes/rebuild.sh DATA_FOLDER VECTOR_FILE"
data=${1:?$usage}
vectors=${2:?$usage}
root=$(dirname "$0")/..
run=$root/runs/shipped
bundle=$root/runs/shipped-bundle

python3 "$root/dev.py" train "$root/recipes/shipped.toml" \
    --data "$data" --vectors "explosion=$vectors" --out "$run"
rm -rf "$bundle"
python3 "$root/dev.py" export "$run" --out "$bundle"
rm -rf "$root/worker/hushwire/default_bundle"
mv "$bundle" "$root/worker/hushwire/default_bundle"
