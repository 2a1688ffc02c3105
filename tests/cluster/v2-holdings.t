# Without a cpuset, only a host that is wholly the job's is pinned
$ MPIS=mpich4
$ each_mpi '-u -n 0-7:2' 'pbspin $RUN -n 2 $WHERE 2>&1 | sed "s/, so.*//; s/ from PBS.*chunk,//; s/;.*//"'
0 node1 0-15 threads=4
1 node1 0-15 threads=4
pbspin: node1: lowered OMP_NUM_THREADS to 4
pbspin: node1: not pinning: the job has no cpuset and holds 8 of the host's 16 CPUs
$ each_mpi '-u -n -p excl -s 1:ncpus=4:mpiprocs=2:ompthreads=2:host=node1 0-3:2' 'pbspin --strict $RUN -n 2 $WHERE'
0 node1 0-7 threads=2
1 node1 8-15 threads=2
$ each_mpi '-u -n 0-15:2 0-1:2' 'for _ in 1 2; do pbspin -q $RUN -n 4 $WHERE; done | sort -u; cat /run/simjob/latest/asked'
0 node1 0-7 threads=4
1 node1 8-15 threads=4
2 node2 0-15 threads=1
3 node2 0-15 threads=1
pbsnodes on node1
qstat on node1

# Each rank gets its own chunk's threads, and a chosen count is never lowered
$ only 'mpich4|ompi4'
$ two=1:ncpus=2:mpiprocs=2:host=node1 six=1:ncpus=6:mpiprocs=2:ompthreads=3
$ REMOTE_SHELL=ssh each_mpi "-s $two+$six:host=node2 0,2:2 4,6,8,10,12,14:2" 'pbspin -q $RUN -n 4 $WHERE'
0 node1 0 threads=1
1 node1 2 threads=1
2 node2 4,6,14 threads=3
3 node2 8,10,12 threads=3
$ each_mpi "-s $two+$six:host=node1 0-15:4" 'pbspin --strict $RUN -n 4 $WHERE'
0 node1 0-1 threads=1
1 node1 8-9 threads=1
2 node1 2-7 threads=3
3 node1 10-15 threads=3
$ each_mpi '-s 1:ncpus=8:mpiprocs=2:ompthreads=4:host=node1 0-7:2' 'pbspin --strict $RUN -n 2 $WHERE'
0 node1 0-3 threads=4
1 node1 4-7 threads=4

# pbs_attach in front of the program
$ MPIS=mpich4
$ each_mpi '0-3:2' 'pbspin -t 1 --strict $RUN -n 2 pbs_attach -j $PBS_JOBID $WHERE'
0 node1 0-1 threads=1
1 node1 2-3 threads=1

# A cgroup namespace, and a subjob whose group has another number
$ job 4-11:2 'unshare --cgroup --mount sh -c "umount /sys/fs/cgroup; pbspin -t 1 --strict launch hydra 2 where" | sort'
0 node1 4-7 threads=1
1 node1 8-11 threads=1
$ job 4-11:2 'mount -o remount,bind,rw /sys/fs/cgroup; cd /sys/fs/cgroup/pbs_jobs.service/jobid; export PBS_JOBID="77[1].node1"
>     for group in 77.1:0-3 77.2:12-15; do mkdir ${group%:*}; echo ${group#*:} >${group%:*}/cpuset.cpus; done
>     echo $$ >77.2/cgroup.procs; pbspin -t 1 launch hydra 1 where
>     sleep 9 & ssh node1 PBS_JOBID=\"$PBS_JOBID\" $BUILD/pbspin --rank -c 2 $WHERE; kill $!'
0 node1 12-15 threads=1
- node1 12-15

# One word on a lowered thread count is enough
$ MPIS=mpich4
$ each_mpi '0-3:2 8-11:2' 'pbspin $RUN -n 4 $WHERE 2>&1 | grep -c lowered'
1
