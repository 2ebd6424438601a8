# shellcheck shell=dash
# More events than the seven counters, a CPU that is offline at the start, and a machine with nothing to do.
events=INST_RETIRED:4000037:0:0:1
for threshold in 4000043 4000063 4000067 4000079 4000081 4000093 4000133 4000153 4000159 4000163 4000169; do
	events=$events,CPU_CYCLES:$threshold:0:0:1
done
taskset 2 thresh record -q --save machine -a -e "$events" -- retire 200
taskset 2 thresh record -q --save command -e "$events" -- retire 200
taskset 2 thresh record -q --save fitting -e INST_RETIRED:1000003:0:0:1 -e CPU_CYCLES:1000003:0:0:1 -- retire 100

# The pause lets both recorders finish their work on CPU 0, which would add to the counts of CPU 1.
echo 0 >/sys/devices/system/cpu/cpu1/online
thresh ctl --event CPU_CYCLES:1000003:0:0:1 --start
thresh record -q --save arrived -e CPU_CYCLES:1000003:0:0:1 -- \
	sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 6; taskset 2 retire 50'
thresh ctl --stop --save arrived-ctl

thresh ctl --event cpu-clock:1000003 --start
sleep 6
thresh ctl --stop --save idle --shutdown
