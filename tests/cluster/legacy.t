# Torque's /dev/cpuset, on one host
$ each_mpi 8-11:4 'pbspin $RUN -n 4 $PROBE 2>&1 | sed "s/,.*//"'
0 node1 8
1 node1 9
2 node1 10
3 node1 11

# A vendor's script over hosts with different cpusets, started by ssh
$ REMOTE_SHELL=ssh each_mpi '8-11:2 0-7:2' 'eval "$(pbspin --env)"; sh -c "$RUN -n 4 $PROBE"'
0 node1 8-9
1 node1 10-11
2 node2 0-3
3 node2 4-7

# Each host has its own CPUs and count
$ only 'mpich4|ompi4'
$ each_mpi '1,12,14:3 4,12:2' 'pbspin sh -c "$RUN -n 5 $WHERE"'
0 node1 1
1 node1 12
2 node1 14
3 node2 4
4 node2 12

# More ranks than CPUs
$ each_mpi 1-2:4 'pbspin -q $RUN -n 4 $WHERE'
0 node1 1
1 node1 1
2 node1 2
3 node1 2

# A binding hidden in a script is overridden, and does not stop the launch
$ only ompi
$ each_mpi 8-15:4 'eval "$(pbspin --env)"; $RUN --map-by slot:PE=2 -n 1 $WHERE; $RUN --map-by hwthread -n 2 $WHERE'
0 node1 8-11
0 node1 8-15
1 node1 12-15
pbspin: overriding '--map-by hwthread' on the launcher's line; PBSPIN=off keeps it
pbspin: overriding '--map-by slot:PE=2' on the launcher's line; PBSPIN=off keeps it

# Intel MPI with a user's tool, a hidden binding, and no environment forwarded
$ only impi
$ each_mpi 8-11:2 'I_MPI_GTOOL="nice:all" pbspin sh -c "$RUN -n 2 sh -c \"nice; $WHERE\""'
0 node1 8-9
1 node1 10-11
10
10
$ each_mpi 8-11:2 'pbspin -t 1 sh -c "$RUN -genvnone -genv I_MPI_PIN_DOMAIN node -n 2 $WHERE"'
0 node1 8-9 threads=1
1 node1 10-11 threads=1
pbspin: overriding '-genv I_MPI_PIN_DOMAIN node' on the launcher's line; PBSPIN=off keeps it
$ each_mpi 8-11:2 'pbspin sh -c "I_MPI_PIN=on I_MPI_PIN_DOMAIN=node $RUN -n 2 $PROBE"'
0 node1 8-9
1 node1 10-11
pbspin: overriding the inherited I_MPI_PIN_DOMAIN=node; PBSPIN=off keeps it

# An MPI program run without a launcher is left alone
$ each_mpi 4-7:2 'eval "$(pbspin --env)"; $PROBE'
0 node1 4-7

# Spawned ranks get cores of their own
$ only 'ompi4|impi'
$ each_mpi 0-7:4 'eval "$(pbspin --env -c 1)"; $RUN -n 2 $PROBE-spawn'
0 node1 0-1
1 node1 2-3
child node1 4-5
child node1 6-7

# Open MPI's ranks can spawn from behind a script
$ only 'ompi[34]'; printf '#!/bin/sh\nexec "$PROBE-spawn"\n' >script; chmod +x script
$ each_mpi 0-7:4 'pbspin -c 1 $RUN -n 2 ./script'
0 node1 0-1
1 node1 2-3
child node1 4-5
child node1 6-7
