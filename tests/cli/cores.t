# A count from the environment never puts half of the cores out of reach; only -t and -c do
$ BOX='pack:2 numa:4 core:4 pu:1'; fake_mpis
$ OMP_NUM_THREADS=1 plan -n 1; OMP_NUM_THREADS=1 plan -n 5; plan -n 2 -t 1
any agent 0-31
any agent 0-3 4-7 8-11 16-19 20-23
any agent 0-3 16-19
$ plan mpich/mpirun -n 1 -env OMP_NUM_THREADS 1 a : -n 1 -env OMP_NUM_THREADS 2 b
mpich variables 0-15 16-31
$ two_cores; make_busy; OMP_NUM_THREADS=1 pbspin ./busy
- AB threads=1

# Where nobody knows a host's rank count and that costs cores, a note says so
$ two_cores; fake_mpis; printf '#!/bin/sh\nshift $(($# - 1)); exec launch mpt 1 "$1"\n' >mpt/mpiexec_mpt
$ pbspin mpt/mpiexec_mpt -perhost 1 where; pbspin -n 1 mpt/mpiexec_mpt -novel where
- AB
- AB
$ pbspin mpt/mpiexec_mpt -novel where
pbspin: HOST: each rank gets only 1 core of 2, as nothing tells how many ranks this host has; -n gives the count
- A

# Each host is planned by its own ranks' counts, also where env gives them
$ fake_mpis; BOX='pack:1 core:4 pu:1'; parts=(-n 1 env OMP_NUM_THREADS=1 a : -n 2 env OMP_NUM_THREADS=3 b : -n 1 env OMP_NUM_THREADS=1 c)
$ (job_on here here far far; plan mpich/mpirun "${parts[@]}"); (job_on far far here here; plan ompi4/mpirun "${parts[@]}")
mpich agent 0 1-3
openmpi agent 0-2 3

# A rank that must cross a NUMA border touches few nodes, and one with a GPU touches that one's
$ needs python3; BOX='pack:2 numa:4 core:16 pu:1' ask '[.hosts[0].ranks[].mems]' -n 4 -t 31
["0-1","2-3","4-5","6-7"]
$ BOX=box.xml; gpu-box 'pack:2 numa:4 core:2 pu:1' {1:06,2:16,6:96,7:e6}:0302:10de:20b0 >box.xml; gpus -n 4
0-3/06 4-7/16 8-9,12-13/96 10-11,14-15/e6

# Neither a GPU's memory nor an NVDIMM gets pages
$ lstopo-no-graphics -i 'pack:2 [numa] [numa] core:4 pu:1' --of xml - >plain.xml
$ sed -E 's/type="NUMANode" os_index="1"/& subtype="GPUMemory"/; s/type="NUMANode" os_index="3"/& subtype="NVM"/' plain.xml >box.xml
$ BOX=box.xml ask '[.hosts[0].ranks[].mems]' -n 2 --mem interleave
["0","2"]

# Intel's progress threads stay in their rank's domain, unless the user names CPUs of the job
$ two_cores; export I_MPI_ASYNC_PROGRESS=1; letters() { sed "s/\b$A\b/A/g; s/\b$B\b/B/g" | sort; }
$ pbspin launch hydra 2 printenv I_MPI_ASYNC_PROGRESS_PIN | letters
A,A
B,B
$ I_MPI_ASYNC_PROGRESS_PIN=$B,$A pbspin launch hydra 2 printenv I_MPI_ASYNC_PROGRESS_PIN | letters
B,A
B,A
$ I_MPI_ASYNC_PROGRESS_PIN=9999 taskset -c "$B" pbspin launch hydra 1 printenv I_MPI_ASYNC_PROGRESS_PIN 2>&1 | letters
B
pbspin: HOST: overriding I_MPI_ASYNC_PROGRESS_PIN=9999, as the job's CPUs are B
$ ask .env.I_MPI_ASYNC_PROGRESS_PIN --no-agent --mpi intel -n 2
7,15

# Every inherited binding that loses gets a note
$ fake_mpis; two_cores
$ said() { env "$1" pbspin --strict "$2" -n 2 ./dump 2>&1 | grep -e "^${1%=*}=" -e ^pbspin | sed 's/; .*//; s/=\[.*//'; }
$ said I_MPI_PIN_DOMAIN=omp intel/mpiexec.hydra; said PALS_CPU_BIND=depth pals/mpiexec; said JULIA_EXCLUSIVE=1 ompi4/mpirun
pbspin: overriding the inherited I_MPI_PIN_DOMAIN=omp
I_MPI_PIN_DOMAIN
pbspin: overriding the inherited PALS_CPU_BIND=depth
PALS_CPU_BIND=none
pbspin: overriding the inherited JULIA_EXCLUSIVE=1
$ said OMPI_MCA_hwloc_base_cpu_set=0 ompi4/mpirun; said MPI_SHEPHERD=false mpt/mpiexec_mpt; said PALS_DEPTH=2 ompi4/mpirun
pbspin: overriding the inherited OMPI_MCA_hwloc_base_cpu_set=0
pbspin: overriding MPI_SHEPHERD=false, under which no hook reaches the ranks
MPI_SHEPHERD=true
PALS_DEPTH=2
$ GOMP_CPU_AFFINITY=0 pbspin --task printenv GOMP_CPU_AFFINITY
pbspin: overriding the inherited GOMP_CPU_AFFINITY=0; PBSPIN=off keeps it

# The user's word on devices holds, and --nics says when it finds nothing
$ needs python3; fake_mpis; BOX=box.xml; gpu-box 'pack:2 numa:1 core:2 pu:1' {0:01,0:02,1:81,1:82}:0302:10de:20b0 >box.xml
$ gpus pals/mpiexec -n 2 --gpu-bind list:1:0 app
pbspin: ignoring --gpus, as '--gpu-bind list:1:0' chooses the GPUs; drop one of them
0-1/ 2-3/
$ gpus pals/mpiexec -n 2 env CUDA_VISIBLE_DEVICES=1 app
pbspin: ignoring --gpus, as 'CUDA_VISIBLE_DEVICES=1' chooses the GPUs; drop one of them
0-1/ 2-3/
$ plan --nics -n 1
pbspin: HOST: --nics finds no active RDMA adapter here that your variables leave it to choose; drop it
any agent 0-3
$ gpu-box 'pack:1 numa:1 core:2 pu:1' {0:01,0:02,0:81,0:82}:0302:10de:20b0 >box.xml; export HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=$PWD/box.xml
$ far=$(CUDA_VISIBLE_DEVICES=1,3 pbspin --env --gpus | sed -n "s/^export PBSPIN_AGENT='\(.*\)';/\1/p" | sed 's/host=[^@]*/host=far/')
$ launch hydra 2 $far printenv CUDA_VISIBLE_DEVICES | sort | xargs
1 3

# A container's variables go by the real runtime, and the user's own win under either prefix
$ two_cores; printf '#!/bin/sh\nenv | grep ENV_OMP\n' >apptainer; chmod +x apptainer; ln -s apptainer singularity
$ pbspin -t 2 launch hydra 1 ./singularity exec image app
APPTAINERENV_OMP_NUM_THREADS=2
$ SINGULARITYENV_OMP_NUM_THREADS=1 pbspin -t 2 launch hydra 1 ./apptainer exec image app
SINGULARITYENV_OMP_NUM_THREADS=1

# A wrong guess that a script binds leaves the launcher's own binding
$ needs mpirun.openmpi; two_cores; printf '#!/bin/sh\n[ -z "$DEBUG" ] || exec taskset -c 0 where\nexec where\n' >wrapper; chmod +x wrapper
$ cmp <(mpirun.openmpi -n 2 ./wrapper | sort) <(pbspin -q mpirun.openmpi -n 2 ./wrapper | sort) && echo same
same
$ fake_mpis; plan mpt/mpiexec_mpt -n 2 mbind.x -cs ./app
pbspin: standing aside, as the ranks bind themselves with mbind.x; drop that to let pbspin place them
mpt none

# A site's own default for threads is never raised
$ two_cores; job_on here far; PATH=$PWD:$PATH; host=$(uname -n)
$ printf '#!/bin/sh\ncat <<END\n    exec_vnode = (%s:ncpus=2)+(far:ncpus=2)\n    Resource_List.select = 2:ncpus=2\nEND\n' "$host" >qstat; chmod +x qstat
$ NCPUS=1 OMP_NUM_THREADS=1 pbspin --cpus all launch hydra 1 where
0 AB threads=1

# A qstat that fails is named, and asked again after a minute
$ two_cores; job_on here; PATH=$PWD:$PATH; printf '#!/bin/sh\necho >>asked; exit 3\n' >qstat; chmod +x qstat
$ pbspin true; pbspin -q true; wc -l <asked
pbspin: HOST: not pinning: the job has no cpuset, and qstat failed with status 3, so other jobs may be on this host; on an exclusive host, use --cpus all
1
$ unshare -T --monotonic 61 true 2>/dev/null || skip needs time namespaces
$ unshare -Tf --monotonic 61 pbspin -q true; wc -l <asked
2

# torchrun's workers are pinned, and each finds its nearest GPU at its local rank
$ needs python3; two_cores
$ printf '#!/bin/bash\nfor n in 0 1; do TORCHELASTIC_RUN_ID=none LOCAL_WORLD_SIZE=2 LOCAL_RANK=$n sh -c "echo $n \\$(where)" & done; wait\n' >torchrun; chmod +x torchrun
$ pbspin --strict ./torchrun --standalone --nproc_per_node 2 train.py | sort | xargs
0 - A 1 - B
$ BOX=box.xml; gpu-box 'pack:2 numa:1 core:2 pu:1' {1:01,0:81}:0302:10de:20b0 >box.xml; job_on here far
$ ask '[.mpi, (.hosts[0].ranks[] | .gpus[0], .env.CUDA_VISIBLE_DEVICES)]' --gpus ./torchrun --nproc-per-node=2 train.py
["torchrun","0000:81:00.0","1,0","0000:01:00.0","1,0"]
