#!/usr/bin/env bash
# Runs the programs that `cargo xtask gpu-bundle` put beside it.
#
#   run                           every test, example and benchmark
#   run tests/conformance ARG...  one program
#   run sanitize [ARG...]         the conformance suite under NVIDIA's compute-sanitizer
set -u
cd "$(dirname "$0")" || exit
export HIP_RT_REPOSITORY=$PWD
if [ -z "${HIP_RT_BACKEND:-}" ]; then
    if [ -e /dev/kfd ]; then HIP_RT_BACKEND=rocm; else HIP_RT_BACKEND=cuda; fi
fi
export HIP_RT_BACKEND
# One test captures in global mode, which fails the raw calls of any other that runs beside it.
export RUST_TEST_THREADS=1
# The collectives' ranks are all on this machine.
export NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1

if [ "${1:-}" = sanitize ]; then
    shift
    # The suite provokes errors of the API and a fault on purpose.
    exec compute-sanitizer --error-exitcode=1 --report-api-errors=no \
        tests/conformance --skip a_fault_ "$@"
elif [ $# -gt 0 ]; then
    exec "$@"
fi

failed=()
shopt -s nullglob
for program in tests/* examples/* benches/*; do
    echo "== $program"
    "$program" || failed+=("$program")
done
[ ${#failed[@]} -eq 0 ] || { echo "== failed: ${failed[*]}"; exit 1; }
