# A lopsided cpuset, with threads
$ each_mpi 2-3,8-13:4 'OMP_NUM_THREADS=2 pbspin $RUN -n 2 $PROBE'
0 node1 2-3,12-13 threads=2
1 node1 8-11 threads=2

# Two hosts, colon segments, and options that reach both
$ each_mpi '2-3,8-9:2 4-7,12-15:2' 'pbspin -t 1 --exclude 4-5 $RUN -n 1 $PROBE : -n 3 $PROBE'
0 node1 2-3 threads=1
1 node1 8-9 threads=1
2 node2 6-7 threads=1
3 node2 12-13 threads=1

# Ranks dealt round the hosts
$ only 'mpich4|ompi4'
$ each_mpi '0-3:2 8-11:2' '[[ $RUN == *openmpi* ]] && how="--map-by node" || how="-ppn 1"; pbspin $RUN $how -n 4 $WHERE'
0 node1 0-1
1 node2 8-9
2 node1 2-3
3 node2 10-11

# The plan follows the ranks that really start
$ only impi
$ each_mpi '0-7:4 8-15:4' 'pbspin $RUN -ppn 2 -n 4 $WHERE'
0 node1 0-1
1 node1 2-3
2 node1 4-5
3 node1 6-7

# A launch on one named host of several
$ only 'impi|mpich4'
$ each_mpi '0-3:1 8-11:2' 'pbspin $RUN -hosts node1 -n 2 $WHERE'
0 node1 0-1
1 node1 2-3

# Hosts of different make are each planned from their own topology
$ only mpich4
$ printf '#!/bin/sh\nexport HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="core:16 pu:1"\n' >other-make
$ echo '[ $(uname -n) = node2 ] || unset HWLOC_SYNTHETIC; exec pbspin --rank -c 1 "$@"' >>other-make
$ each_mpi '0-3:2 0-3:2' '$RUN -n 4 sh other-make $WHERE'
0 node1 0-1
1 node1 2-3
2 node2 0
3 node2 1

# A daemon pinned to one core, and a mask around pbspin
$ job 4-11:4 'pbspin taskset -c 4 launch hydra 2 where | sort; taskset -c 6-9 pbspin launch hydra 2 where | sort'
0 node1 4-7
1 node1 8-11
0 node1 6-7
1 node1 8-9

# --cpus that leaves another host nothing
$ only mpich4
$ each_mpi '0-3:1 8-11:2' 'pbspin --cpus 2-3 $RUN -n 3 $WHERE'
0 node1 2-3
1 node2 8-9
2 node2 10-11
pbspin: node2: --cpus leaves none of the CPUs 8-11, so all of them are used

# Hybrid cgroups, a child group, and no cgroup mounted
$ source='pbspin --dry-run --json -n 1 | jq -r ".hosts[0] | .cpus + \" from \" + .source"'
$ job 4-7:2 "mkdir /sys/fs/cgroup/unified; mount -t cgroup2 none /sys/fs/cgroup/unified; $source"
4-7 from the cpuset /torque/JOB
$ job 4-7:2 'mount -o remount,bind,rw /sys/fs/cgroup/cpuset; cd /sys/fs/cgroup/cpuset/torque/$PBS_JOBID
>     mkdir R0.t0; cd R0.t0; echo 6-7 >cpuset.cpus; echo 0 >cpuset.mems; echo $$ >tasks; '"$source"
6-7 from the cpuset /torque/JOB/R0.t0
$ job 4-7:1 "umount /sys/fs/cgroup/cpuset; $source; pbspin launch hydra 2 where | sort"
4-7 from the cpuset /torque/JOB
0 node1 4-5
1 node1 6-7

# A shared host without a cpuset: nobody pins
$ each_mpi 0-15:4 'PBS_JOBID=99999.node1 pbspin sh -c "$RUN -n 2 $WHERE" 2>&1 | sed "s/, so.*//"'
0 node1 0-15
1 node1 0-15
pbspin: node1: not pinning: the job has no cpuset and holds 4 of the host's 16 CPUs

# A cpuset that shrinks during start-up
$ job 0-7:4 'rank() { MPI_LOCALRANKID=$1 MPI_LOCALNRANKS=4 PMI_RANK=$1 where; }; eval "$(pbspin --env)"
>     MPI_LOCALRANKID=0 MPI_LOCALNRANKS=4 PMI_RANK=0 where --stay >first & await 1 first; cat first
>     mount -o remount,bind,rw /sys/fs/cgroup/cpuset; echo 0-3 >/sys/fs/cgroup/cpuset/torque/$PBS_JOBID/cpuset.cpus
>     rank 1; rank 2; rank 3; touch done; wait'
0 node1 0-1
1 node1 2-3
pbspin: node1: cannot bind to the CPUs 4-5: Invalid argument; has the job's cpuset changed?
2 node1 0-3
3 node1 0-3

# Intel MPI's progress threads stay in their ranks' domains
$ only impi
$ each_mpi '0-3:2 6-9:2' 'I_MPI_FABRICS=ofi I_MPI_ASYNC_PROGRESS=1 pbspin $RUN -n 4 $PROBE'
0 node1 0-1
1 node1 2-3
2 node2 6-7
3 node2 8-9

# Each host is planned by the thread counts of its own ranks
$ each_mpi '0-7:2 8-15:2' 'pbspin --strict $RUN -n 1 env OMP_NUM_THREADS=1 $WHERE : -n 2 env OMP_NUM_THREADS=3 $WHERE : \
>     -n 1 env OMP_NUM_THREADS=1 $WHERE'
0 node1 0-1 threads=1
1 node1 2-7 threads=3
2 node2 8-13 threads=3
3 node2 14-15 threads=1
