# shellcheck shell=dash
# Call graphs on arm64, collected system-wide.
taskset -p 2 $$
insmod /modules/spin-a.ko
thresh ctl --event CPU_CYCLES:1000003 --callgraph=64 --start
# Some ten samples fall before and after main, however long the program runs.
sort_numbers 50
sh -c 'echo 20 >/sys/module/spin_a/parameters/spin'
thresh ctl --stop --save stacks --shutdown
