# "none" on the line wins, unless pbspin's own line asks for more
$ needs mpirun.openmpi; two_cores
$ pbspin mpirun.openmpi -n 2 --bind-to none where | sort | xargs
pbspin: standing aside, as '--bind-to none' leaves the ranks unbound; drop it to let pbspin place them
0 AB 1 AB
$ pbspin -c 1 mpirun.openmpi -n 2 --bind-to none where | sort | xargs
0 A 1 B
$ PBSPIN_OPTIONS='-q -c 1' pbspin mpirun.openmpi -n 2 --bind-to none where | sort | xargs
0 AB 1 AB

# A binding in a script loses, with a word
$ needs mpirun.openmpi; two_cores
$ pbspin --strict sh -c 'mpirun.openmpi -n 2 --bind-to none where' | sort | xargs
pbspin: overriding '--bind-to none' on the launcher's line; PBSPIN=off keeps it
0 A 1 B

# A mapping is kept, or pbspin stands aside
$ fake_mpis
$ plan ompi4/mpirun -n 2 --map-by ppr:2:socket app
openmpi agent 0-3 4-7
$ plan ompi4/mpirun -npersocket 1 app
openmpi agent 0-7 8-15
$ plan ompi5/mpirun -n 4 --map-by numa app
openmpi agent 0-3 8-11 4-7 12-15
$ plan -t 2 ompi4/mpirun -n 2 --map-by core app
openmpi agent 0-3 4-7
$ plan ompi4/mpirun -n 2 --map-by l2cache app
pbspin: standing aside, as '--map-by l2cache' places the ranks; drop it to let pbspin place them
openmpi none
$ plan -t 4 ompi4/mpirun -n 2 --map-by ppr:2:socket app
pbspin: HOST: cores are shared, as the line's mapping gives some part of the host more than it has cores for; drop the mapping
openmpi agent 0-3 4-7

# Ranks that bind themselves get the whole share to choose from
$ needs mpirun.mpich numactl; two_cores
$ printf '#!/bin/sh\nexec numactl --physcpubind=$((PMI_RANK ? A : B)) where\n' >wrapper; chmod +x wrapper
$ pbspin mpirun.mpich -n 2 ./wrapper | sort | xargs
pbspin: standing aside, as the ranks bind themselves with numactl; drop that to let pbspin place them
0 B 1 A
$ pbspin launch hydra 2 ./wrapper | sort | xargs
pbspin: HOST: standing aside, as the ranks bind themselves with numactl; drop that to let pbspin place them
0 B 1 A
$ pbspin mpirun.mpich -n 2 numactl --localalloc where | sort | xargs
0 A 1 B

# numactl is found apart from its options, but not where it only sets a memory policy
$ needs mpirun.mpich numactl; two_cores
$ for code in 'numactl -l \\\n--physcpubind=$R' 'O="-C $R"; numactl $O' 'O=(-l\n-C $R); numactl "${O[@]}"' 'N=numactl; $N -C $R' \
>     '${N:-numactl} -C $R' '$(which numactl) -C $R' 'echo "numactl -C 0" >/dev/null; sh -c :; numactl -l'; do
>     printf '#!/bin/bash\nR=$((PMI_RANK ? A : B))\n%b where\n' "$code" >wrapper; chmod +x wrapper
>     pbspin -q mpirun.mpich -n 2 ./wrapper | sort | xargs
> done | uniq -c
      6 0 B 1 A
      1 0 A 1 B

# Standing aside still lowers PBS's thread count
$ needs mpirun.mpich; two_cores; export NCPUS=2 OMP_NUM_THREADS=2
$ pbspin -q mpirun.mpich -n 1 -bind-to "user:$B" where
0 B threads=1
$ pbspin -q mpirun.mpich -n 2 -bind-to none where | sort | xargs
0 AB threads=1 1 AB threads=1

# PALS and MPT
$ fake_mpis; two_cores
$ PALS_CPU_BIND=depth pbspin --strict pals/mpiexec -n 2 --ppn 2 app | grep ^PALS
pbspin: overriding the inherited PALS_CPU_BIND=depth; PBSPIN=off keeps it
PALS_CPU_BIND=none
$ pbspin -q pals/mpiexec -n 2 --cpu-bind list:1:0 app | grep -c ^PALS
0
$ MPI_DSM_CPULIST=0-1 pbspin --strict mpt/mpiexec_mpt -n 2 ./app | grep ^MPI_[DS] | sort | xargs
pbspin: overriding the inherited MPI_DSM_CPULIST=0-1; PBSPIN=off keeps it
MPI_DSM_DISTRIBUTE=0 MPI_SHEPHERD=true
$ plan mpt/mpiexec_mpt -n 2 omplace -nt 4 ./app
pbspin: standing aside, as the ranks bind themselves with omplace; drop that to let pbspin place them
mpt none
$ printf '#!/bin/sh\nexec launch mpt "$2" "$3"\n' >mpt/mpiexec_mpt
$ pbspin mpt/mpiexec_mpt -n 1 where; pbspin mpt/mpiexec_mpt -n 2 where | sort | xargs
- AB
- A - B

# Slurm's tasks
$ two_cores; export SLURM_STEP_TASKS_PER_NODE='1(x2),2'
$ SLURM_NODEID=1 SLURM_LOCALID=0 pbspin --rank where
- AB
$ SLURM_NODEID=2 SLURM_LOCALID=1 pbspin --rank where
- B

# The dry run counts ranks by each launcher's rules
$ fake_mpis; job_on here here here here far far far far
$ count() { ask '.hosts[0] | [(.ranks | length), .ranks_guessed]' "$@" app; }
$ count ompi4/mpirun -n 6; count ompi4/mpirun -n 6 --map-by node; count ompi4/mpirun --map-by ppr:3:node
[4,false]
[3,false]
[3,false]
$ count ompi4/mpirun -pernode; count ompi4/mpirun -npersocket 1
[1,false]
[2,false]
$ count intel/mpirun -ppn 1; count intel/mpirun -f nodes -ppn 1; count intel/mpirun -f nodes -ppn 1 -n 6
[4,false]
[1,false]
[3,false]
$ count intel/mpirun -n 1 -host far app : -n 2 -host localhost
[2,false]

# It says when it guesses, and warns of nothing that follows from the guess
$ fake_mpis; job_on here here here here
$ pbspin --dry-run --topology "$BOX" -t 4 mpich/mpirun -novel app | grep ^Ranks
Ranks  4 is a guess; -n gives the count

# A hybrid launch that crowds one host while others stand idle
$ fake_mpis; job_on here here here here far far far far
$ for mpi in ompi4 intel mpich; do ask empty -t 4 $mpi/mpirun -n 4 app 2>&1 | cut -d';' -f2-; done
 1 host of the job's 2 stands idle; spread the ranks with --npernode 2
 1 host of the job's 2 stands idle; spread the ranks with I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0 and -ppn 2
 1 host of the job's 2 stands idle; spread the ranks with -ppn 2

# pbspin behind the launcher is the agent
$ needs mpirun.mpich mpirun.openmpi; two_cores
$ mpirun.mpich -n 2 pbspin where | sort | xargs
0 A 1 B
$ mpirun.openmpi --bind-to none -n 2 pbspin -t 1 printenv OMP_NUM_THREADS LD_PRELOAD 2>/dev/null | head -n 1
1
$ pbspin mpirun.mpich -n 2 pbspin where | sort | xargs
0 A 1 B

# The stand-in for mpiexec.hydra, behind Intel's script
$ needs mpirun.mpich; two_cores; fake_mpis
$ printf '#!/bin/sh\nI_MPI_MPIRUN=mpirun mpiexec.hydra "$@"\n' >intel/mpirun; PATH=$ROOT/wrappers/bin:$PATH
$ intel/mpirun -n 2 where | sort | xargs
0 A 1 B
$ pbspin --strict intel/mpirun -n 2 where | sort | xargs
0 A 1 B

# A launcher behind env, nice or time was typed
$ needs mpirun.mpich; two_cores
$ pbspin nice env X=1 mpirun.mpich -n 1 -bind-to "user:$B" where 2>&1 | sed 's/user:[0-9]*//'
pbspin: standing aside, as '-bind-to ' places the ranks; drop it to let pbspin place them
0 B
$ pbspin -q env HYDRA_BINDING="user:$B" mpirun.mpich -n 1 where
0 B
$ plan env OMP_NUM_THREADS=1 nice mpirun.mpich -n 2 app
mpich variables 0-7 8-15

# Standing aside still keeps a rank to the CPUs that are its job's or its task's
$ needs mpirun.mpich; two_cores
$ pbspin --task mpirun.mpich -n 1 -bind-to "user:$B" where 2>&1 | sed 's/, so they.*//; s/ [0-9]*$//' | grep -v aside | sort
0 A
pbspin: HOST: the launcher bound ranks outside their share, the CPUs

# Whatever env does to the variables, the launcher behind it is pinned
$ needs mpirun.mpich; two_cores
$ pbspin env -i PATH="$PATH" A="$A" B="$B" mpirun.mpich -ppn 2 where | sort | xargs; pbspin env LD_PRELOAD=libm.so.6 mpirun.mpich -ppn 2 where | sort | xargs
0 A 1 B
0 A 1 B
$ pbspin env PBSPIN=off mpirun.mpich -n 2 where | sort | xargs
0 AB 1 AB

# What pbspin says that it ignores or overrides is what the ranks get
$ needs mpirun.mpich; two_cores
$ pbspin -t 2 env OMP_NUM_THREADS=1 mpirun.mpich -n 1 printenv OMP_NUM_THREADS
pbspin: ignoring -t, as the launcher's line sets OMP_NUM_THREADS=1
1
$ pbspin -n 2 mpirun.mpich -n 1 where
pbspin: ignoring -n, as the launcher's line has 1 rank
0 AB
$ pbspin --wait mpirun.mpich -n 1 -bind-to none where
pbspin: standing aside for '-bind-to none', but only within the cores that --wait reserves; -c gives each rank more
0 A
$ export OMP_PROC_BIND=spread; pbspin --bind-threads mpirun.mpich -n 2 printenv OMP_PROC_BIND
pbspin: overriding the inherited OMP_PROC_BIND=spread for --bind-threads
close
close
$ pbspin --site --bind-threads mpirun.mpich -n 2 printenv OMP_PROC_BIND
spread
spread

# An option that the launcher's line makes void gets a note
$ fake_mpis; plan -t 2 --exclude 0 ompi4/mpirun -x OMP_NUM_THREADS=1 --bind-to core -n 1 app
pbspin: ignoring -t, as the launcher's line sets OMP_NUM_THREADS=1
pbspin: standing aside, as '--bind-to core' places the ranks; drop it to let pbspin place them
pbspin: --exclude has no effect while pbspin stands aside
openmpi none
$ OMPI_MCA_rmaps_base_mapping_policy=slot:PE=1 plan ompi4/mpirun -n 1 app; plan ompi5/mpirun -n 1 env OMP_NUM_THREADS=6 a : -n 2 b
pbspin: overriding the inherited OMPI_MCA_rmaps_base_mapping_policy=slot:PE=1; PBSPIN=off keeps it
openmpi agent 0-15
openmpi agent 0-11 12-13 14-15
