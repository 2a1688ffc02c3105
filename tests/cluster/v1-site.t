# A site's default pins a user's launchers, and yields to every binding of theirs
$ install_here; chmod -R o+rX p; export REMOTE_SHELL=ssh
$ each_mpi '-u 0-3:2 8-11:2' '. p/share/pbspin/site/profile.sh; $RUN -n 4 $WHERE'
0 node1 0-1
1 node1 2-3
2 node2 8-9
3 node2 10-11
$ each_mpi '-u 0-7:4' 'masks() { "$@" -n 3 $WHERE 2>&1 | sort; }; masks $RUN >alone
>     . p/share/pbspin/site/profile.sh; PBSPIN=off masks $RUN | cmp - alone && echo off; rm alone'
off

# A host where pbspin is missing or broken still runs its ranks
$ install_here; export REMOTE_SHELL=ssh
$ each_mpi '0-3:1 8-11:1' '. p/share/pbspin/site/profile.sh; on node2 "mount -t tmpfs tmpfs $PWD/p"; $RUN -n 2 $WHERE 2>/dev/null'
0 node1 0-3
1 node2 0-15
$ only 'mpich4|ompi4'
$ each_mpi '0-3:1 8-11:1' '. p/share/pbspin/site/profile.sh; on node2 "mount --bind /bin/false $PWD/p/bin/pbspin"; $RUN -n 2 $WHERE 2>/dev/null'
0 node1 0-3
1 node2 0-15

# PBSPIN=off after --env
$ each_mpi 0-7:4 'masks() { "$@" -n 3 $WHERE 2>&1 | sort; }; masks $RUN >alone
>     eval "$(pbspin --env)"; PBSPIN=off masks $RUN | cmp - alone && echo off'
off

# A task that ssh starts without PBS_JOBID is left alone
$ job '-u 0-3:1 8-11:1' 'ssh node2 $BUILD/pbspin --rank $WHERE 2>&1 | sed "s/;.*//"'
pbspin: node2: not pinning: this host runs batch jobs, but PBS_JOBID is not set
- node2 0-15

# Tasks in cpusets of their own
$ job '-t 0,2,4,6:4' 'pbsdsh -o $BUILD/pbspin --rank $WHERE | sort | xargs'
- node1 0 - node1 2 - node1 4 - node1 6
$ job '-t 0,2,4,6:4' 'pbsdsh -o -n 0 $BUILD/pbspin $ROOT/tests/bin/launch hydra 4 /bin/true'
pbspin: node1: CPUs are shared, as 4 ranks have only 2 CPUs; the launcher's daemon is confined to the cpuset /torque/JOB/R0.t0, which is one task's; ask for the job without a cpuset for each task (Torque's cpt)

# A rank on each of the job's hardware-thread slots
$ MPIS=mpich4
$ each_mpi '-u 0-3:4' 'pbspin --strict $RUN -n 4 $WHERE; pbspin --check $RUN -n 4 true | tail -n 1'
0 node1 0
1 node1 1
2 node1 2
3 node1 3
4 ranks on 1 host: all is well
