# shellcheck shell=dash
# A CPU that goes away and returns, and a kernel that allows fewer interrupts than a threshold asks for.
thresh ctl --event CPU_CYCLES:1000003:0:0:1 --start
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 1
taskset 2 retire 100
thresh ctl --stop --save returned --shutdown

# The CPUs count from one clock, so work on CPU 0 would add to CPU 1's counts.
taskset -p 2 $$
limit-sample-rate 1000
thresh ctl --event CPU_CYCLES:100003:0:0:1 --start
retire 400
thresh ctl --stop --save raised --shutdown

thresh record --save fixed -a --fixed-threshold -e CPU_CYCLES:100003:0:0:1 -e INST_RETIRED:1000000:0:0:1 -- retire 100
