#!/usr/bin/env bash
# Runs a command in namespaces and cgroups of its own, where a kubelet can change nothing of the host's.
# The plane runs it, and sets RUN, LOGS, PLANE, PROGRAMS and CGROUPS (a file that lists directories).
set -euo pipefail

# The script runs itself again after each step. The cgroups are joined before they become their namespace's root.
case ${ISOLATED:-} in
"")
	ISOLATED=namespaces exec unshare --mount --propagation private --net --pid --uts --ipc --mount-proc --kill-child "$0" "$@"
	;;
namespaces)
	while read -r cgroup; do
		echo $$ >"$cgroup/cgroup.procs"
	done <"$CGROUPS"
	ISOLATED=cgroups exec unshare --cgroup "$0" "$@"
	;;
esac
if [[ $$ != 1 ]]; then
	echo "refusing to go on outside a namespace: unset ISOLATED" >&2
	exit 1
fi

# A bind changes only this namespace's view. A plain remount would change the host's file system.
read_only() { mount -o remount,bind,ro "$1"; }

mount_cgroups() {
	local controllers
	umount --recursive /sys/fs/cgroup
	if [[ $(</proc/self/cgroup) == 0::/ ]]; then
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		# In version 2, a cgroup that hands controllers down holds no process.
		mkdir /sys/fs/cgroup/plane
		echo $$ >/sys/fs/cgroup/plane/cgroup.procs
		return
	fi
	mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
	while IFS=: read -r _ controllers _; do
		case $controllers in
		"") mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified ;;
		name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}" ;;
		*) mount --mkdir -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers" ;;
		esac
	done </proc/self/cgroup
}

# The kubelet insists on these values, which belong to the whole machine. It is shown files that have them.
hide_tunables() {
	local tunable file
	mount --bind /proc/sys /proc/sys
	mount --bind /proc/sys/net /proc/sys/net
	read_only /proc/sys
	for tunable in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$(mktemp /run/tunable.XXXXXX)
		echo "${tunable#*=}" >"$file"
		mount --bind "$file" "/proc/sys/${tunable%=*}"
	done
}

# The node's address is on an empty bridge, and nothing leads out of the namespace.
make_network() {
	local ip=("$PROGRAMS/bin/busybox" ip)
	"${ip[@]}" link set lo up
	"${ip[@]}" link add node type bridge
	"${ip[@]}" address add 10.200.0.1/24 dev node
	"${ip[@]}" link set node up
	"${ip[@]}" route add 10.96.0.0/16 dev node
	echo 1 >/proc/sys/net/ipv4/ip_forward
}

config=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$RUN"/{lib,tmp} "$LOGS/node"
# This comes first, because mount keeps notes in /run.
mount --no-mtab -t tmpfs -o mode=755 tmpfs /run
mount --bind "$PLANE" "$PLANE"
cd "$PLANE"
mount --bind "$LOGS/node" /var/log
mount --bind "$RUN/lib" /var/lib
for needed in "$config" "$RUN" "$PROGRAMS"; do
	if [[ ! -d $needed ]]; then
		echo "$needed is hidden, because the node has a /run, /var/lib and /var/log of its own: move it" >&2
		exit 1
	fi
done
# The files beside this script use these paths.
ln -s "$config" /run/config
ln -s "$RUN" /run/plane
ln -s "$PROGRAMS" /run/programs

echo node >/proc/sys/kernel/hostname
mount_cgroups
hide_tunables
make_network
read_only /sys
read_only /
# A CSI driver's mounts must reach the kubelet. They cannot reach the host, from which these are cut off.
mount --make-rshared /

unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
export HOME=$RUN/tmp TMPDIR=$RUN/tmp PATH=$PROGRAMS/bin:$PATH LD_LIBRARY_PATH=$PROGRAMS/lib
# This shell stays as process 1: it reaps orphans, and its end is the end of every process and mount in here.
"$@"
