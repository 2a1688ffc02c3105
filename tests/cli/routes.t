# Each MPI is told by its files, through links too
$ fake_mpis; mkdir bin alternatives; ln -s "$PWD/ompi4/mpirun" alternatives; ln -s ../alternatives/mpirun bin
$ for mpi in intel intel4 ompi4 ompi5 mpich mvapich2; do plan "$mpi/mpirun" -n 2 app; done
intel variables 0-7 8-15
intel4 variables 0-7 8-15
openmpi agent 0-7 8-15
openmpi agent 0-7 8-15
mpich variables 0-7 8-15
mvapich variables 0-7 8-15
$ PATH=$PWD/bin:$PATH plan mpirun -np 2 app
openmpi agent 0-7 8-15
$ plan mvapich2/mpirun_rsh -export -np 2 localhost localhost app
mvapich agent 0-7 8-15
$ plan --mpi intel4 intel/mpirun -n 2 app
intel4 variables 0-7 8-15
$ plan -n 2 ./vendor-script -n 8
any agent 0-7 8-15

# What each MPI is told
$ BOX='pack:2 numa:1 core:8 pu:1'
$ ask .env.I_MPI_PIN_DOMAIN --cpus 8-11 -n 2 --mpi intel
[0x300,0xc00]
$ ask .env.I_MPI_PIN_DOMAIN --cpus 8-11 -n 2 --mpi intel4
[300,c00]
$ ask .env.I_MPI_PIN_PROCS --cpus 8-11 -n 4 --mpi intel4
8,9,10,11
$ ask .env.HYDRA_BINDING --cpus 8-11 -n 2 --mpi mpich
user:8+9,10+11
$ BOX='core:96 pu:1' ask .env.I_MPI_PIN_DOMAIN --cpus 81,95 -n 2 --mpi intel
[0x200000000000000000000,0x800000000000000000000000]

# This host's numbers never go to a launch that may leave it
$ fake_mpis; printf 'localhost\nfar\n' >both; echo localhost:4 >local; printf 'localhost\nLOCALHOST\n' >twice
$ route() { ask .route intel/mpirun "$@" app; }
$ route -f local -n 2; route -hosts localhost -n 2; echo --
variables
variables
--
$ route -f both -n 2; route -f twice -n 2; route -f missing -n 2; route -f <(echo localhost) -n 2
agent
agent
agent
agent
$ route -hosts localhost,far -n 2; route -nolocal -n 2; route -novel -n 2; route -ppn 2
agent
agent
agent
agent
$ I_MPI_HYDRA_HOST_FILE=both route -n 2; SLURM_NODELIST='n[1-2]' route -n 2
agent
agent
$ job_on here far; route -n 2; route -host localhost -n 1 app : -n 1
agent
agent
$ rm nodes; route -n 2
agent

# Without a count, a dry run plans for the node file's lines, else for every core
$ plan; plan -t 4
any agent 0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15
any agent 0-7 8-15
$ job_on here far here; plan
any agent 0-7 8-15

# Intel MPI ignores -ppn under PBS
$ fake_mpis; job_on here here here here far far far far
$ plan intel/mpirun -ppn 2 app; plan mpich/mpirun -ppn 2 app
intel agent 0-3 4-7 8-11 12-15
mpich agent 0-7 8-15

# A binding on the launcher's line wins, and an inherited one loses
$ fake_mpis
$ ask '[.route, .env.OMPI_MCA_hwloc_base_binding_policy]' ompi4/mpirun --bind-to core -n 2 app
pbspin: standing aside, as '--bind-to core' places the ranks; drop it to let pbspin place them
["none",null]
$ status_of pbspin --strict ompi4/mpirun --map-by slot:PE=2 -n 2 app
pbspin: --strict: standing aside, as '--map-by slot:PE=2' places the ranks; drop it to let pbspin place them
status 125
$ plan ompi4/mpirun --bind-to none -n 2 app
pbspin: standing aside, as '--bind-to none' leaves the ranks unbound; drop it to let pbspin place them
openmpi none
$ I_MPI_PIN=off I_MPI_PIN_PROCS=0,1 pbspin --dry-run --topology "$BOX" intel/mpirun -n 2 app | grep replaces | sort
pbspin: overriding the inherited I_MPI_PIN_PROCS=0,1; PBSPIN=off keeps it
  unset I_MPI_PIN  (replaces off)
  unset I_MPI_PIN_PROCS  (replaces 0,1)

# PBS's thread count is lowered, and the user's never
$ BOX='pack:2 numa:1 core:16 pu:1'; threads='[.env.OMP_NUM_THREADS, .hosts[0].ranks[0].threads]'
$ ask "$threads" --mpi intel -n 4
[null,null]
$ export NCPUS=32 OMP_NUM_THREADS=32
$ ask "$threads" --mpi intel -n 32 --strict
pbspin: HOST: lowered OMP_NUM_THREADS from PBS's default, the whole chunk, to 1; -t chooses another count
["1",1]
$ ask "$threads" --mpi intel -n 1
[null,32]
$ ask "$threads" --mpi intel -n 2 -t 32 -q
["32",32]
$ OMP_NUM_THREADS=4,2 ask "$threads" --mpi intel -n 4
[null,8]
$ OMP_NUM_THREADS=many ask "$threads" --mpi intel -n 4
pbspin: ignoring OMP_NUM_THREADS='many': expected a count such as 4, or a list such as 4,2
[null,null]

# Threads are bound only on request
$ ask '[.env.OMP_PLACES, .env.OMP_PROC_BIND]' --mpi mpich -n 2 -t 4
[null,null]
$ ask '[.env.OMP_PLACES, .env.OMP_PROC_BIND]' --mpi mpich -n 2 -t 4 --bind-threads
["cores","close"]

# An inherited thread binding loses if it names CPUs
$ GOMP_CPU_AFFINITY=0-3 OMP_PLACES='{0},{1}' KMP_AFFINITY='proclist=[0],explicit' pbspin -q env | grep -cE '^(GOMP|OMP_|KMP)'
0
$ OMP_PLACES=cores KMP_AFFINITY=compact pbspin env | grep -cE '^(OMP_|KMP)'
2

# A Python rank that loads OpenMP keeps its domain
$ needs python3; two_cores
$ pbspin -t 2 launch hydra 1 python3 -c 'import ctypes, os; ctypes.CDLL("libgomp.so.1"); print(len(os.sched_getaffinity(0)))'
2

# Crowding gets a warning
$ BOX='pack:2 numa:1 core:8 pu:2' ask '[.hosts[0].ranks[].cpus] | unique | length' --cpus 0-23 -n 24
pbspin: HOST: cores are shared, as the launch needs 24 and has only 12 cores (24 CPUs); run fewer ranks or threads, or ask for more cores
24
$ plan --cpus 1,2 -n 4
pbspin: HOST: CPUs are shared, as 4 ranks have only 2 CPUs; the job has enough: widen --cpus or narrow --exclude
any agent 1 1 2 2

# A job without a cpuset is pinned only if it has the whole host
$ fake_mpis; two_cores; job_on here
$ pbspin intel/mpirun -n 1 app 2>&1 | grep -E '^(I_MPI_P|pbspin)' | sed 's/cpuset.*, so/cpuset, so/'
pbspin: HOST: not pinning: the job has no cpuset, so other jobs may be on this host; on an exclusive host, use --cpus all
I_MPI_PIN=off
$ pbspin -q launch hydra 2 where | sort
0 AB
1 AB
$ pbspin --cpus all launch hydra 2 where | sort
0 A
1 B
$ NCPUS=$(nproc --all) pbspin launch hydra 2 where | sort
0 A
1 B
$ whole_job_on here here; PBS_JOBID=8.server pbspin launch hydra 2 where | sort
0 A
1 B
$ unset PBS_NODEFILE; SLURM_JOB_ID=7 pbspin launch hydra 2 where | sort
0 A
1 B

# Debian's Open MPI is pinned, and finds a program without ./
$ needs mpirun.openmpi; two_cores
$ echo 'int main(void) { return system("exec where"); }' | cc -include stdlib.h -xc -
$ pbspin --dry-run --json mpirun.openmpi -n 2 a.out | jq -r .route
agent
$ pbspin mpirun.openmpi -n 2 a.out | sort
0 A
1 B
$ pbspin mpirun.openmpi --map-by node -n 2 a.out | sort
0 A
1 B
$ mkdir far; mv a.out far; pbspin sh -c 'mpirun.openmpi --path far --bind-to core -n 1 a.out'
pbspin: overriding '--bind-to core' on the launcher's line; PBSPIN=off keeps it
0 AB

# Debian's MPICH pins by either route
$ needs mpirun.mpich; two_cores
$ pbspin mpirun.mpich -n 1 where : -n 1 where | sort
0 A
1 B
$ pbspin sh -c 'mpirun.mpich -n 2 where' | sort
0 A
1 B

# The dry run
$ pbspin --dry-run --topology "$BOX" --cpus 2-13 -t 2 --mpi intel -n 2 ./solver 'my case'
Host   pack:2 numa:1 core:4 pu:2
CPUs   2-13 (6 cores), from --topology, narrowed by --cpus or --exclude
MPI    intel
Route  variables: the MPI applies the plan below
Runs   on all these CPUs; the plan is for launches that it starts
rank  NUMA  threads  CPUs
   0     0        2  2-7
   1     1        2  8-13
socket 0  NUMA 0   x 0 0 0
socket 1  NUMA 1   1 1 1 x
Each core shows the number of its rank; "x" is a core that isn't the job's.
Variables
  OMP_NUM_THREADS=2
  I_MPI_PIN_DOMAIN=[0xfc,0x3f00]
  and pbspin's hooks, in 5 variables (see -v)
Command
  ./solver 'my case'

# The dry run fits 80 columns and stays short at 384 CPUs
$ BOX='pack:4 numa:3 core:16 pu:2'
$ for options in '-n 192' '-n 384 -q' "-n 1 --cpus $(seq -s, 0 2 383)" '-n 24 --mpi intel'; do
>     pbspin --dry-run --topology "$BOX" $options | awk 'length > 80 { print } END { print (NR > 20 && NR < 250) }'
> done
1
1
1
1

# The picture shows L3 borders and GPUs, and long variables are cut short
$ needs python3; gpu-box 'pack:2 numa:1 l3:2 core:2 pu:1' 1:{81,82}:0302:10de:20b0 >box.xml
$ pbspin --dry-run --topology box.xml -n 3 -c 2 | grep -A3 '^socket 0'
socket 0  NUMA 0           0 0 | 1 1
socket 1  NUMA 1  2 GPUs   2 2 | . .
Each core shows the number of its rank; "." is an idle core, "|" is the border
between two L3 caches.
$ for verbose in '' -v; do pbspin --dry-run $verbose --topology 'pack:2 core:64 pu:2' --mpi intel -n 128 | awk 'END { print (NR < 100) }'; done
1
0
