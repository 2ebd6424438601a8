# shellcheck shell=dash
# A CPU that goes away and returns, and a kernel that allows fewer interrupts than a threshold asks for.

# This keeps the kernel's symbols. Else one stray kernel sample has the daemon read them on CPU 0 for seconds, and the
# CPUs count from one clock, so that work would add to CPU 1's counts.
thresh record -q --save warm -a -e cpu-clock -- sleep 0.1

thresh ctl --event CPU_CYCLES:1000003:0:0:1 --start
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 1
taskset 2 retire 100
thresh ctl --stop --save returned --shutdown

# For the same reason, the rest stays on one CPU.
taskset -p 2 $$
limit-sample-rate 1000
thresh ctl --event CPU_CYCLES:100003:0:0:1 --start
retire 400
thresh ctl --stop --save raised --shutdown

thresh record --save fixed -a --fixed-threshold -e CPU_CYCLES:100003:0:0:1 -e INST_RETIRED:1000000:0:0:1 -- retire 100
