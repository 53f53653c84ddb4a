#!/bin/sh
# Usage: tour.sh PROFCTL
# Takes an installed profctl through its commands, on a system that may have only glibc and BusyBox.
# ./nested is testdata/programs/nested.c, whose stacks and sizes are known.
set -u
PATH=${1%/*}:$PATH
cd "${0%/*}" || exit
faults=0

# expect PATTERN COMMAND...: the command ends with $wanted, or else 0, and prints a line that matches.
expect() {
    pattern=$1
    shift
    "$@" >output 2>&1
    status=$?
    if [ "$status" = "${wanted:-0}" ] && grep -Eq -e "$pattern" output; then
        echo "ok: $*"
    else
        echo "FAILED: $*: exit $status, and /$pattern/ was expected in:"
        head -n 30 output
        faults=$((faults + 1))
    fi
    wanted=0
}

# expect_stacks RUN: every sample in inner() has its callers, in threads and signal handlers too.
expect_stacks() {
    for chain in ';main;outer;inner' ';worker;outer;inner' ';main;interrupted;.*handler;outer;inner'; do
        expect "$chain " profctl convert "$1/cpu.pb.gz" --to folded
    done
    cp output folded
    wanted=1 expect '^0$' grep -Ec '(truncated.*|^)inner |^outer;' folded
}

# expect_with LIBRARY PATTERN COMMAND...: as expect, but without the library its package is named.
expect_with() {
    if grep -Eq "^yes +$1 " doctor; then
        shift
        expect "$@"
    else
        package=$1
        shift 2
        wanted=4 expect "install.* ${package}[0-9]" "$@"
    fi
}

expect '^profctl ' profctl --version
expect 'yes +libsnappy' profctl doctor
cp output doctor
cat doctor

expect . profctl record -o run --cpu --alloc -- ./nested
expect_stacks run
set -- profctl convert run/heap.pb.gz --sample-type alloc_space --to folded
expect ';main;outer;inner 100000$' "$@"
expect ';worker;outer;inner 200000$' "$@"
expect ';main;interrupted;.*handler;outer;inner 300000$' "$@"
expect ';worker 77$' profctl convert run/heap.pb.gz --sample-type lost_space --to folded
expect . profctl record -o timed --cpu --timer -- ./nested
expect_stacks timed
expect . profctl record -o wall --wall -- ./nested
expect ';worker;outer;inner' profctl convert wall/wall.pb.gz --to folded
# pthread_join goes on in a function that a stripped libc does not name.
expect ';main;(libc\.so\.6[:+]|__pthread_clockjoin)' profctl convert wall/wall.pb.gz --to folded
for flag in --events --ptrace; do
    expect . profctl record -o trace --force --syscalls $flag -- ./nested
    expect 'write_enter.*"main".*"fd":1,"count":6' profctl convert trace/events.parquet --to jsonl
done
expect 'inner' profctl report trace/events.parquet

expect ' 0 parse errors' profctl ingest run
expect 'inner' profctl report run
expect 'inner' sh -c 'profctl report run -o x.html && cat x.html'
expect 'inner' profctl diff run/cpu.pb.gz timed/cpu.pb.gz
expect '^ok .* 600[0-9]{3} bytes' profctl check run --max allocated_bytes=1MiB
wanted=1 expect 'over the limit' profctl check run --max allocated_bytes=500KiB
wanted=1 expect 'slower.*inner' profctl compare --runs 8 ./nested "sh -c './nested; ./nested; ./nested'"
expect '^inner$' profctl symbolize -e nested -f "0x$(cat inner.address)"

expect . profctl db add profiles run --label branch=main
expect 'branch=main' profctl db list profiles
expect 'inner' profctl db history profiles inner
for verb in stats verify compact changes; do
    expect . profctl db "$verb" profiles
done
expect '<html' sh -c 'profctl db dashboard profiles -o index.html && cat index.html'
expect . profctl db merge team profiles
expect . profctl db label team --where branch=main --label branch=old
expect . profctl db remove team --where branch=old
expect '\.parquet' sh -c 'profctl db export profiles -o export && find export'

expect_with libexpat '^chatty +39' profctl diff report.xml report.xml
expect_with libcapstone ' ret$' profctl report run/cpu.pb.gz --disasm '^inner$'

expect '^pprof' profctl formats
expect 'complete' profctl completion bash
expect '^\.TH' profctl manual
if ! command -v node >/dev/null; then
    wanted=3 expect 'install Node.js' profctl wasm guest.wasm
fi
echo "tour: $faults failed"
[ "$faults" = 0 ]
