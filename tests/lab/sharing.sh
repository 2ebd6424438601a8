# shellcheck shell=dash
# More events than the seven counters, a CPU that is offline at the start, and a machine with nothing to do.

# As in disturbances.sh, so that no recorder has to read the kernel's symbols later.
thresh record -q --save warm -a -e cpu-clock -- sleep 0.1

# The events take turns at each tick, which is 4,000,000 cycles, so no threshold is near a fraction of that.
events=INST_RETIRED:1000003:0:0:1
for threshold in 1500007 1500019 1500041 1500043 1500047 1500061 1500071 1500073 1500101 1500113 1500127; do
	events=$events,CPU_CYCLES:$threshold:0:0:1
done
taskset 2 thresh record -q --save machine -a -e "$events" -- retire 200
taskset 2 thresh record -q --save command -e "$events" -- retire 200
taskset 2 thresh record -q --save fitting -e INST_RETIRED:1000003:0:0:1 -e CPU_CYCLES:1000003:0:0:1 -- retire 100

# The kernel's thread for this CPU's hotplug runs only now.
thresh record -q --save hotplug -a -e context-switches:1 -- sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online'

# The pause lets both recorders finish their work on CPU 0, which would add to the counts of CPU 1.
thresh ctl --event CPU_CYCLES:1000003:0:0:1 --start
thresh record -q --save arrived -e CPU_CYCLES:1000003:0:0:1 -- \
	sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 6; taskset 2 retire 50'
thresh ctl --stop --save arrived-ctl

thresh ctl --event cpu-clock:1000003 --start
sleep 6
thresh ctl --stop --save idle --shutdown
