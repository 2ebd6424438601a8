# shellcheck shell=dash
# Stacks through arm64's signal trampoline, vdso and PLT, none of which has call frame information that would do.
taskset -p 2 $$
thresh record -q -g -e CPU_CYCLES:500009 --save crossings -- crossings 0.5
