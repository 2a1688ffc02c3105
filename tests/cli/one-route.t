# A library may spawn, and a site may set a mapping
$ needs mpirun.openmpi mpicc.openmpi; two_cores
$ mpicc.openmpi -shared -fPIC -DSPAWN -Dmain=go "$ROOT/tests/cluster/probe.c" -o libgo.so
$ echo 'int go(int, char **); int main(int c, char **v) { return go(c, v); }' | cc -xc - -o app -L. -lgo "-Wl,-rpath,$PWD"
$ pbspin -q mpirun.openmpi --oversubscribe -n 1 ./app | cut -d' ' -f1 | sort | xargs
0 child child
$ OMPI_MCA_rmaps_ppr_n_pernode=2 pbspin mpirun.openmpi -n 2 where | sort | xargs
0 A 1 B

# A preloaded tool that loads only beside its program
$ needs mpirun.openmpi; two_cores
$ echo 'extern int theirs; int *ours = &theirs;' | cc -shared -fPIC -xc - -o tool.so
$ echo 'int theirs; int main(void) { puts(getenv("LD_PRELOAD")); fflush(0); unsetenv("LD_PRELOAD"); return system("where"); }' |
>     cc -include stdio.h -include stdlib.h -rdynamic -xc - -o app
$ pbspin mpirun.openmpi -n 2 -x LD_PRELOAD=./tool.so ./app | sort | xargs
./tool.so ./tool.so 0 A 1 B
$ pbspin -q sh -c 'PMI_RANK=0 LD_PRELOAD=./tool.so:$LD_PRELOAD ./app' | xargs
./tool.so 0 A

# A rank that is run through fexecve, or as /proc/self/exe
$ two_cores
$ pbspin -q python3 -c 'import os, sys
> fd = os.memfd_create("sh"); os.write(fd, open("/bin/sh", "rb").read())
> os.execve(fd, ["name", "-c", "echo $0; where"], {**os.environ, "PMI_RANK": "0"})' | xargs
name 0 A
$ pbspin -q sh -c 'PMI_RANK=0 exec /proc/self/exe -c where'
0 A

# A file-size limit of 0, and little address space
$ needs mpirun.mpich; two_cores
$ (ulimit -f 0; pbspin launch hydra 2 where 2>&1) | sed 's/, as .*//' | sort
0 A
1 B
pbspin: HOST: launches side by side may collide
$ (ulimit -f 0; pbspin mpirun.mpich -n 2 where; pbspin launch hydra 1 where 2>log) | sort | xargs
0 A 0 AB 1 B
$ ldd "$BUILD/pbspin" | grep -q asan && echo 0 A || pbspin -q bash -c 'ulimit -v 12000; PMI_RANK=0 where'
0 A

# Hydra's files don't beat the plan, nor does another MPI's mpiexec.hydra
$ needs mpirun.mpich; two_cores
$ echo "localhost binding=user:$A" >hosts
$ pbspin --cpus "$B" mpirun.mpich -f hosts -n 1 where
0 B
$ echo "-bind-to user:$A,$A" >.mpiexec.hydra.conf
$ HOME=$PWD pbspin mpirun.mpich -n 2 where | sort | xargs
pbspin: overriding the inherited HYDRA_BINDING=(in ./.mpiexec.hydra.conf); PBSPIN=off keeps it
0 A 1 B
$ fake_mpis; printf '#!/bin/sh\nI_MPI_MPIRUN=mpirun mpirun.mpich "$@"\n' >intel/mpirun
$ pbspin intel/mpirun -n 2 where | sort | xargs
0 A 1 B

# Threads may not ignore the mask
$ KMP_AFFINITY=norespect,compact pbspin launch hydra 1 printenv KMP_AFFINITY
pbspin: overriding the inherited KMP_AFFINITY=norespect,compact; PBSPIN=off keeps it
compact
$ pbspin env KMP_AFFINITY='verbose, NoRespect' launch hydra 1 printenv KMP_AFFINITY
pbspin: overriding the inherited KMP_AFFINITY=verbose, NoRespect; PBSPIN=off keeps it
verbose

# A rank's own launch stays in its domain
$ needs mpirun.mpich; two_cores
$ pbspin mpirun.mpich -n 2 sh -c 'mpirun.mpich -n 1 where' | sort | xargs
0 A 0 B
$ pbspin mpirun.mpich -n 2 sh -c 'pbspin --strict mpirun.mpich -n 1 where' | sort | xargs
0 A 0 B
$ pbspin mpirun.mpich -n 1 sh -c 'pbspin --strict sh -c "mpirun.mpich -n 2 where"' | sort | xargs
0 A 1 B

# Inherited variables don't make a process a rank
$ needs mpirun.mpich; two_cores; export PMI_RANK=0 PMI_SIZE=1
$ pbspin sh -c 'where; mpirun.mpich -n 2 where; launch hydra 2 where' | sort | xargs
0 A 0 A 0 AB 1 B 1 B
$ pbspin mpirun.mpich -n 2 where | sort | xargs
0 A 1 B
$ mpirun.mpich -n 1 pbspin sh -c 'mpirun.mpich -n 2 where' | sort | xargs
0 A 1 B

# A node file counts without PBS_JOBID
$ fake_mpis; job_on here far; unset PBS_JOBID
$ ask .route mpich/mpirun -n 2 app
agent

# A host that gets two of Hydra's daemons has one plan
$ needs mpirun.mpich; two_cores
$ pbspin --strict mpirun.mpich -launcher fork -hosts "localhost,$(uname -n)" -n 2 where | sort | xargs
0 A 1 B

# The rank that planned may end before its neighbours start
$ two_cores; eval "$(pbspin --env --strict)"
$ rank() { MPI_LOCALRANKID=$1 MPI_LOCALNRANKS=2 PMI_RANK=$1 where; }
$ rank 1; rank 0
1 B
0 A

# A program that the loader won't preload into gets a warning
$ fake_mpis; cp dump app; chgrp 1 app 2>/dev/null || skip needs root; chmod g+s app
$ pbspin mpich/mpirun ./app 2>&1 >/dev/null | sed 's/; write .*//'
pbspin: the ranks may stay unpinned, as ./app is a setgid program, which no hook reaches

# A fork agent in mca-params.conf keeps working
$ needs mpirun.openmpi; two_cores; export HOME=$PWD; mkdir .openmpi
$ printf '# orte_fork_agent = false\r\norte_fork_agent = env SITE=yes\r\n' >.openmpi/mca-params.conf
$ pbspin mpirun.openmpi -n 2 sh -c 'echo $(where) $SITE' | sort | xargs
0 A yes 1 B yes

# --no-agent gives fixed sets and nothing else, or says why it can't
$ needs mpirun.openmpi; two_cores; fake_mpis
$ pbspin --no-agent mpirun.openmpi -n 2 where | sort | xargs
0 A 1 B
$ pbspin --no-agent intel/mpiexec.hydra -n 2 app | grep -oE '^(I_MPI_[A-Z_]*|LD_PRELOAD|PBSPIN_AGENT)'
I_MPI_PIN_DOMAIN
$ ask .route --no-agent intel/mpirun -hosts localhost,far -n 2 app
pbspin: not pinning: --no-agent needs fixed CPU sets, but the launch may leave this host
none
$ OMPI_MCA_rmaps_ppr_n_pernode=2 pbspin --no-agent mpirun.openmpi -n 2 where | sort | xargs
pbspin: not pinning: --no-agent needs fixed CPU sets, but Open MPI refuses a rank file beside rmaps_ppr_n_pernode=2
0 AB 1 AB

# A launcher that is caught in a script runs whatever goes wrong
$ needs mpirun.mpich; two_cores; eval "$(pbspin --env)"
$ printf 'localhost:2\n\0' >hosts
$ mpirun.mpich -f hosts -n 2 where | sort | xargs
pbspin: not pinning: hosts, line 2: a NUL byte; save the file as plain text, not UTF-16
0 AB 1 AB
