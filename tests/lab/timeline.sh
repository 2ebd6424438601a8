# shellcheck shell=dash
# Cycles and instructions for each running span, and waits told from a stock arm64 kernel's stacks.
taskset -p 2 $$
thresh record -q --save spans --timeline -e CPU_CYCLES:10000019 -- sh -c 'retire 20 & retire 30; wait'
thresh record -q --save waits --timeline=syscalls -g -e CPU_CYCLES:10000019 --trace /usr/bin/waits:take_lock -- waits 0.5
