# Launchers that have no hook of their own
$ two_cores
$ for kind in hydra rsh pals; do pbspin launch $kind 2 where | sort | xargs; done
0 A 1 B
0 A 1 B
0 A 1 B

# With only PMI_RANK, each rank takes the next free core
$ two_cores
$ pbspin --mpi intel4 launch mpd 2 where | cut -d' ' -f2 | sort | xargs
A B
$ pbspin launch mpd 1 where
pbspin: HOST: each rank gets only 1 core of 2, as nothing tells how many ranks this host has; -n gives the count
0 A
$ pbspin -n 1 launch mpd 1 where
0 AB
$ pbspin -n 2 launch mpd 2 where | sort | xargs
0 A 1 B
$ PBSPIN_RECORD_DIR=/nowhere pbspin -q launch mpd 2 where | sort | xargs
0 A 1 B

# A daemon that is pinned itself does not narrow the share
$ two_cores
$ pbspin taskset -c "$A" launch hydra 2 where | sort | xargs
0 A 1 B
$ taskset -c "$B" pbspin launch hydra 1 where
0 B

# A rank that ends lets go of its cores before its roster, so that a late rank finds them free
$ launch hydra 1 pbspin --rank readlink /proc/self/fd/{20,21} | grep -oE 'cores|roster' | xargs
cores roster

# A rank is bound once, and its children are left alone
$ two_cores
$ pbspin launch hydra 2 pbspin --rank where | sort | xargs
0 A 1 B
$ pbspin launch hydra 2 sh -c 'pbspin --rank where; pbspin --rank where' | sort | xargs
0 A 0 A 1 B 1 B
$ launch hydra 2 sh -c 'pbspin --rank where; true' | sort | xargs
0 A 1 B
$ pbspin launch hydra 1 sh -c "taskset -c $B sh -c where"
pbspin: HOST: standing aside, as the ranks bind themselves with taskset; drop that to let pbspin place them
0 B
$ pbspin launch hydra 1 pbspin --rank -c 1 where
0 A

# The rank sees no hook but the user's, and no second binder
$ export LD_PRELOAD=libm.so.6 I_MPI_GTOOL=tool:0 OMPI_MCA_orte_fork_agent=nice ASAN_OPTIONS=verify_asan_link_order=0
$ pbspin env MV2_ENABLE_AFFINITY=1 I_MPI_PIN=1 launch hydra 1 env | grep -E 'PRELOAD|I_MPI_PIN|GTOOL|agent|AFFINITY|PALS|ASAN|PBSPIN_[AUJ]' | sort
pbspin: overriding the inherited MV2_ENABLE_AFFINITY=1; PBSPIN=off keeps it
ASAN_OPTIONS=verify_asan_link_order=0
FLUENT_AFFINITY=0
I_MPI_GTOOL=tool:0
I_MPI_PIN=disable
LD_PRELOAD=libm.so.6
MV2_ENABLE_AFFINITY=0
MVP_ENABLE_AFFINITY=0
OMPI_MCA_orte_fork_agent=nice
PALS_CPU_BIND=none

# The program starts as it would have
$ eval "$(pbspin --env)"
$ printf '#!/bin/sh -e\necho "$0 $# [$1] [$2] $(cat /proc/$$/comm)"\n' >script; chmod +x script
$ launch hydra 1 ./script '' ./script
./script 2 [] [./script] script
$ MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1 bash -c 'echo $0'
bash
$ (export MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1; exec -a alias bash -c 'echo $0')
alias
$ echo typed | PMI_RANK=0 PMI_SIZE=2 cat
typed
$ status_of launch hydra 1 sh -c 'exit 3'
status 3

# A Python virtual environment stays one
$ needs python3; two_cores; python3 -m venv --without-pip venv; eval "$(pbspin --env)"
$ launch hydra 2 venv/bin/python -uc 'import os, sys; os.write(1, b"%s %d\n" % (sys.prefix.encode(), len(os.sched_getaffinity(0))))'
./venv 1
./venv 1

# A program started through the loader
$ two_cores; loader=$(ldd /bin/sh | grep -o '/[^ ]*/ld[^ ]*'); eval "$(pbspin --env)"
$ launch hydra 2 "$loader" --library-path /opt /bin/sh "$ROOT/tests/bin/where" | sort | xargs
0 A 1 B

# A program with AddressSanitizer, with and without a launcher
$ two_cores
$ echo 'int system(const char *); int main(void) { return system("where"); }' |
>     cc -fsanitize=address -xc - -o app 2>/dev/null || skip needs AddressSanitizer
$ eval "$(pbspin --env)"
$ ./app; launch hydra 2 ./app | sort | xargs
- AB
0 A 1 B

# The preload library needs nothing
$ readelf -d "$BUILD/libpbspin-preload.so" | grep -c NEEDED
0

# A vendor's libhwloc does not break the agent
$ two_cores; for library in libhwloc.so.15 libcgroup.so.{1,2,3}; do echo | cc -shared -xc - -o $library; done
$ pbspin env LD_LIBRARY_PATH="$PWD" launch hydra 2 where | sort | xargs
0 A 1 B

# pbspin warns where no hook will fire
$ fake_mpis; echo 'int main(void) { return 0; }' | cc -static -xc - -o static 2>/dev/null || skip needs a static libc
$ cp dump aprun
$ for line in 'mpich/mpirun ./static' 'mpich/mpirun -genvnone app' 'mvapich2/mpirun_rsh -np 1 far app' './aprun app' \
>     'intel/mpirun -gtool t:0 ./static' 'intel/mpirun -genvnone ./static' 'mpich/mpirun pbspin --rank ./static'; do
>     pbspin $line 2>&1 >/dev/null | sed 's/; write .*//'
> done
pbspin: the ranks may stay unpinned, as ./static is a static program, which no hook reaches
pbspin: the ranks may stay unpinned, as '-genvnone' keeps pbspin's hook from them
pbspin: the ranks may stay unpinned, as 'mpirun_rsh without -export' keeps pbspin's hook from them
pbspin: the ranks may stay unpinned, as ./aprun is no launcher that pbspin knows
pbspin: the ranks may stay unpinned, as ./static is a static program, which no hook reaches

# An installation path that no hook can carry
$ two_cores; mkdir 'a b'; cp "$BUILD"/{pbspin,libpbspin-preload.so} 'a b'
$ 'a b/pbspin' launch hydra 2 where | sort | xargs
pbspin: not pinning: pbspin cannot start itself for each rank, as its path './a b/pbspin' holds ' ', which launchers' hooks cannot carry; install it elsewhere
0 AB 1 AB

# An agent that is missing on a host
$ two_cores; cp "$BUILD"/{pbspin,libpbspin-preload.so} .; eval "$(./pbspin --env)"; rm pbspin
$ launch hydra 2 sh -c where | sort | xargs
pbspin: not pinning: cannot run ./pbspin on this host; install it at the same path on all
0 AB 1 AB

# An agent that cannot bind says so once, and runs the program unless --strict
$ two_cores; export PBS_JOBID=7.server
$ gone=(pbspin --rank --from=host=far@job=7.server@cgroup=/torque/7.server)
$ launch hydra 3 "${gone[@]}" where | sort | xargs
pbspin: HOST: not pinning: cannot read the job's cpuset /torque/7.server
0 AB 1 AB 2 AB
$ status_of launch hydra 3 "${gone[@]}" --strict where
pbspin: --strict: HOST: not pinning: cannot read the job's cpuset /torque/7.server
status 125

# A job resubmitted with qsub -V does not use the old job's CPUs or threads
$ two_cores; whole_job_on here here
$ eval "$(taskset -c "$B" pbspin --env)"
$ launch hydra 1 where
0 B
$ export PBS_JOBID=8.server
$ launch hydra 1 where
0 AB

# Nor does it keep the old job's --cpus
$ two_cores; whole_job_on here here
$ eval "$(pbspin --env --cpus "$B")"; export PBS_JOBID=8.server
$ launch hydra 1 where; pbspin launch hydra 1 where
0 AB
0 AB

# Options and thread counts reach the ranks
$ two_cores
$ pbspin -v -t 1 launch hydra 2 where 2>&1 | sort | xargs | sed "s/$A | $B/A | B/"
0 A threads=1 1 B threads=1 pbspin: HOST: ranks on CPUs A | B
$ NCPUS=2 OMP_NUM_THREADS=2 pbspin launch hydra 2 where | sort | xargs
pbspin: HOST: lowered OMP_NUM_THREADS from PBS's default, the whole chunk, to 1; -t chooses another count
0 A threads=1 1 B threads=1
$ NCPUS=2 pbspin -q -t 2 launch hydra 2 where | sort | xargs
0 A threads=2 1 B threads=2
$ pbspin -t 1 env OMP_NUM_THREADS=2 launch hydra 1 where
0 AB threads=2
$ pbspin -t 1 env -u OMP_NUM_THREADS launch hydra 1 where
0 AB

# A container gets the thread count through --cleanenv, and none of the hooks
$ two_cores; printf '#!/bin/sh\necho "[$APPTAINERENV_OMP_NUM_THREADS] [$LD_PRELOAD$OMPI_MCA_orte_fork_agent]"\n' >apptainer; chmod +x apptainer
$ pbspin -t 2 launch hydra 1 ./apptainer exec --cleanenv image app
[2] []
$ pbspin -t 2 ./apptainer exec --cleanenv image app
[2] []
$ eval "$(pbspin --env)"; ./apptainer exec image app
[] []
$ ./apptainer exec image mpirun -n 2 app
pbspin: not pinning: mpirun runs inside a container, where no hook reaches; run the launcher outside, and the container as its program
[] []
