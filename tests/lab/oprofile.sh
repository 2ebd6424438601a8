# shellcheck shell=dash
# Both reference workflows under oprofile's command names.
taskset -p 2 $$
opcontrol --session-dir="$THRESH_SESSION_DIR" --no-vmlinux \
	--event=CPU_CYCLES:1000003:0:0:1 --event=INST_RETIRED:1000000:0:0:1
opcontrol --start
taskset 2 retire 100
opcontrol --stop
opcontrol --save=cpi
opreport session:cpi >cpi-summed.txt
opreport session:cpi --per-cpu >cpi-per-cpu.txt
opreport session:cpi cpu:1 >cpi.txt

# The next daemon starts on CPU 0, which leaves CPU 1 to the module.
opcontrol --shutdown
taskset -p 1 $$
insmod /modules/packet-watch.ko
opcontrol --event=default
opcontrol --start
opcontrol --reset
sleep 1
opcontrol --stop
opcontrol --save=bombard
opcontrol --shutdown
rmmod packet_watch
opreport session:bombard cpu:1 >bombard.txt
opreport session:bombard cpu:1 --symbols --image-path /modules >bombard-symbols.txt
