#!/bin/sh
# Runs a command with a private Slurm of one node, in this fresh set of namespaces and in this folder.
set -eu
hostname localhost
ip link set lo up
ip address add 10.77.0.1/24 dev lo # Slurm resolves no name on a host that has only the loopback address
mkdir state spool
export SLURM_CONF="$PWD/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=private
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/$TASK_PLUGIN
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2 State=UNKNOWN
PartitionName=all Nodes=localhost Default=YES
END
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until [ "$(sinfo --noheader --format %T)" = idle ]; do sleep 0.1; done
"$@"
