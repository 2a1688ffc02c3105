# A healthy job on two hosts
$ each_mpi '0-3:2 8-11:2' 'pbspin --check $RUN -n 4 $PROBE | tr "\n" /'
node1/  cpuset 0-3; 2 ranks on 0-1 | 2-3/node2/  cpuset 8-11; 2 ranks on 8-9 | 10-11//4 ranks on 2 hosts: all is well/

# pbspin is missing on one host
$ mkdir local; cp "$BUILD"/{pbspin,libpbspin-preload.so} local
$ each_mpi '0-3:1 8-11:1' 'on node2 "mount -t tmpfs tmpfs $PWD/local"; PATH=$PWD/local:$PATH faults $RUN -n 2 true'
status 1
unreachable on node2: pbspin cannot be run there

# The launcher's own binding would leave the cpuset, so a host's ranks end up unpinned
$ only ompi4
$ REMOTE_SHELL=ssh each_mpi '0-3:1 8-11:1' 'faults $RUN --bind-to core -n 2 true'
status 1
unpinned on node2: no rank is pinned

# A low locked-memory limit: the soft one is raised, the hard one reported
$ MPIS=mpich4; healthy='ulimit -l unlimited 2>/dev/null; rdma node1 "4: ACTIVE"; rdma node2 "4: ACTIVE"'
$ each_mpi '0-3:1 8-11:1' "$healthy"'; echo "ulimit -S -l 64" >>${PBS_NODEFILE%/*}/job.env; faults $RUN -n 2 true'
status 0
$ each_mpi '0-3:1 8-11:1' "$healthy"'; echo "ulimit -l 64" >>${PBS_NODEFILE%/*}/job.env; faults $RUN -n 2 true; grep -o pbs_mom report'
memlock on node2: the locked-memory limit is 64 KiB, too low for RDMA
pbs_mom
status 1

# The soft limit is raised on other hosts even where the user binds
$ only 'ompi4|ompi5'
$ each_mpi '0-3:1 8-11:1' 'echo "ulimit -l 4096; ulimit -S -l 64" >>${PBS_NODEFILE%/*}/job.env; ulimit -l 4096
>     pbspin -q $RUN --bind-to core -n 2 bash -c "echo \$($WHERE) \$(ulimit -l)"'
0 node1 0-1 4096
1 node2 8-9 4096

# A port that is down, and no dat.conf, on one host
$ MPIS=mpich4; mkdir -p /etc/rdma; touch /etc/rdma/dat.conf
$ each_mpi '0-3:1 8-11:1' 'ulimit -l unlimited; rdma node1 "4: ACTIVE"; rdma node2 "1: DOWN"
>     on node2 "mount -t tmpfs tmpfs /etc/rdma"; I_MPI_FABRICS=shm:dapl faults $RUN -n 2 true'
dapl on node2: DAPL is selected, but there is no dat.conf
rdma on node2: no RDMA port is active, while other hosts have one
status 1

# Libraries that differ, lack a symbol or are missing on one host
$ MPIS=mpich4; mkdir lib old none
$ echo 'int solve(void) { return 0; }' | cc -shared -xc - -o lib/libsolve.so
$ echo 'int older(void) { return 0; }' | cc -shared -xc - -o old/libsolve.so
$ echo 'int solve(void); int main(void) { return solve(); }' | cc -xc - -Llib -lsolve -Wl,-rpath,"$PWD/lib" -o app
$ for other in old none; do
>     each_mpi '0-3:1 8-11:1' 'on node2 "mount --bind $PWD/'$other' $PWD/lib"; faults $RUN -n 2 ./app'
> done
library on node2: ./app: libsolve.so is ./lib/libsolve.so, a different file from that on the other hosts
library on node2: ./app: undefined symbol: solve (./app)
status 1
library on node2: ./app: libsolve.so is not found
status 1

# --verify flags Open MPI 5's placement of launches side by side, and passes pbspin's
$ only ompi5
$ for pin in '' pbspin; do
>     each_mpi 0-15:8 'rm -f done ranks; for n in 3 5; do '$pin' $RUN -n $n $WHERE --stay >>ranks & done; await 8 ranks
>         pbspin --verify | verdict; touch done; wait'
> done
8 ranks: 1 fault
8 ranks: no fault

# --verify through pbsdsh finds ranks that ssh started outside the cpuset
$ only ompi4
$ for pin in '' pbspin; do
>     REMOTE_SHELL=ssh each_mpi '0-3:1 8-11:1' 'rm -f done ranks; '$pin' $RUN -n 2 $WHERE --stay >ranks & await 2 ranks
>         pbsdsh -o -h node2 $BUILD/pbspin --verify --json | jq -c "[.hosts[0] | .cpus, .ranks[].cpus] + [.faults[].kind]"
>         ssh node2 $BUILD/pbspin --verify ${PBS_JOBID%.*} | verdict; touch done; wait'
> done
1 rank: 1 fault
["8-11","0-1","outside"]
1 rank: no fault
["8-11","8-11"]
