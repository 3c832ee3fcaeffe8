#!/usr/bin/env bash
# Checks tcuda on a machine with a GPU, and with no need of a network or of nox.
#
#   tools/gpu.sh                        every step
#   tools/gpu.sh build suite            some of: build, suite, conformance, benchmark, example
#   tools/gpu.sh suite -- -k softmax    what follows `--` replaces the steps' own arguments
#
# It uses python3 and what that has installed, and adds the wheels in $WHEELS, if that is set.
# docs/tcuda.md lists what is needed.
set -euo pipefail
cd "$(dirname "$0")/.."

site=$PWD/build/gpu/site
export PYTHONPATH=$site PYTHONUNBUFFERED=1 TCUDA_CACHE=${TCUDA_CACHE:-$PWD/build/kernels}

steps=()
while [[ $# -gt 0 && $1 != -- ]]; do steps+=("$1") && shift; done
[[ $# -gt 0 ]] && shift
[[ ${#steps[@]} -gt 0 ]] || steps=(build suite conformance benchmark example)

install() {
  python3 -m pip install -q --no-index --no-deps --no-build-isolation --upgrade --target "$site" "$@"
}

build() {
  [[ -z ${WHEELS:-} ]] || install "$WHEELS"/*.whl
  install packages/*/
}

suite() {
  TCUDA_TEST_DEVICE=gpu python3 packages/tcuda/tests/suite.py "$@"
}

conformance() {
  [[ $# -gt 0 ]] || set -- ops --grad --samples 10 --min-pass 0.95
  python3 tests/conformance/conformance.py "$@" --device cuda
}

benchmark() {
  [[ $# -gt 0 ]] || set -- 'model/*' 'kernel/*' 'overhead/*'
  python3 benchmarks/compare.py "$@" --device cuda
}

example() {
  python3 examples/digits.py --device cuda "$@"
}

for step in "${steps[@]}"; do
  case $step in
    build | suite | conformance | benchmark | example) echo "== $step" && "$step" "$@" ;;
    *) echo "unknown step: $step" >&2 && exit 2 ;;
  esac
done
