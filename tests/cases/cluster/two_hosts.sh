#!/bin/sh
# Makes this fresh set of namespaces the host 10.77.0.1, adds 10.77.0.2 with a clock 1000 s ahead, and runs a
# command. The program ./enter then stands in for ssh.
set -eu
hostname one
ip link set lo up
mkfifo ready
unshare --net --uts --ipc --time --monotonic 1000 --fork sh -c 'hostname two; echo $$ >ready; exec sleep 100' &
read -r other <ready
ip link add wire type veth peer name wire netns "$other"
ip address add 10.77.0.1/24 dev wire
ip link set wire up
nsenter --target "$other" --net sh -c 'ip link set lo up; ip address add 10.77.0.2/24 dev wire; ip link set wire up'
cat >enter <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
shift
exec nsenter --target $other --net --uts --ipc --time sh -c "\$*"
END
chmod +x enter
until ip link show wire | grep -q "state UP" && ./enter two ip link show wire | grep -q "state UP"; do sleep 0.1; done
"$@"
