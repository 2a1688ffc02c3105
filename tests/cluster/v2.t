# PBS on cgroup v2: half cores, colon segments and PBS's thread count
$ each_mpi 8,10,12,14:4:1 'pbspin -q $RUN -n 1 $PROBE : -n 3 $PROBE'
0 node1 8 threads=1
1 node1 10 threads=1
2 node1 12 threads=1
3 node1 14 threads=1

# Ranks started by ssh, with PBS's thread count lowered on each host and said once
$ REMOTE_SHELL=ssh each_mpi '0-3:2 6-13:2' 'pbspin $RUN -n 4 $WHERE 2>&1 | sed "s/ from PBS.*chunk,//; s/;.*//"'
0 node1 0-1 threads=1
1 node1 2-3 threads=1
2 node2 6-7,12-13 threads=2
3 node2 8-11 threads=2
pbspin: node1: lowered OMP_NUM_THREADS to 1

# Hooks from another job, inherited through qsub -V, find this job's CPUs
$ job 0-3:1 'pbspin --env' >old
$ REMOTE_SHELL=ssh each_mpi '4-7:1 12-15:1' 'unset OMP_NUM_THREADS; . ./old; $RUN -n 2 $WHERE'
0 node1 4-7
1 node2 12-15

# The agent written out by hand, outside the job's cpuset
$ only mpich4
$ REMOTE_SHELL=ssh each_mpi '0-3:1 8-11:1' 'unset OMP_NUM_THREADS; $RUN -n 2 pbspin --rank $WHERE'
0 node1 0-3
1 node2 8-11
$ REMOTE_SHELL=ssh each_mpi '0-3:1 8-11:1' '$RUN -genvnone -hosts node2 -n 1 $BUILD/pbspin --rank $WHERE'
0 node2 0-15
pbspin: node2: not pinning: this host runs batch jobs, but PBS_JOBID is not set; pass it on, or start this through the scheduler

# A process in a child group takes the nearest cpuset, and a group that has none is no cpuset
$ source='pbspin -q --dry-run --json -n 1 | jq -r ".route + \": \" + .hosts[0].source"'
$ enter='mount -o remount,bind,rw /sys/fs/cgroup; cd /sys/fs/cgroup/pbs_jobs.service/jobid/$PBS_JOBID'
$ job 4-7:2 "$enter; mkdir 1; echo \$\$ >1/cgroup.procs; $source"
agent: the cpuset /pbs_jobs.service/jobid/JOB/1
$ job 4-7:2 "$enter; mkdir ../99999.node1; echo \$\$ >../99999.node1/cgroup.procs; PBS_JOBID=99999.node1; $source"
none: the host; the job has no cpuset
