# A later launch plans over what is left, until the first is killed
$ fake_mpis; two_cores
$ pbspin --mpi mpich -n 1 where --stay >first & await 1 first
$ pbspin launch hydra 1 where
0 B
$ pbspin launch hydra 2 where | sort | xargs
pbspin: HOST: your other launches leave 1 core and this one needs 2, so they will share; --wait would start it when its cores are free
0 A 1 B
$ kill -9 $!; wait $! 2>/dev/null
$ pbspin launch hydra 1 where
0 AB

# Agents reserve too, and a dry run sees that
$ two_cores
$ pbspin -c 1 launch hydra 1 where --stay >first & await 1 first
$ pbspin -q launch mpd 1 where | cat first -
0 A
0 B
$ pbspin --dry-run --json -n 1 | jq --arg A "$A" --arg B "$B" '.hosts[0] | .taken == $A and .ranks[0].cpus == $B'
true
$ stat -c %a pbspin3-*; touch done; wait
700

# Every rank holds its own cores, not only the one that planned
$ two_cores; eval "$(pbspin --env)"
$ rank() { MPI_LOCALRANKID=$1 MPI_LOCALNRANKS=2 PMI_RANK=$1 exec where --stay >rank$1; }
$ rank 0 & planner=$!; await 1 rank0; rank 1 & await 1 rank1
$ kill $planner; wait $planner 2>/dev/null
$ pbspin --dry-run --json -n 1 | jq -r '.hosts[0].taken' | sed "s/^$B$/B/"; touch done; wait
B

# A core is taken if any of its hardware threads is
$ two_cores; export HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="core:1 pu:2(indexes=$A,$B)"
$ pbspin --cpus "$A" launch hydra 1 where --stay >first & await 1 first
$ pbspin launch hydra 1 where 2>&1 | cut -d';' -f1; touch done; wait
pbspin: HOST: your other launches leave 0 cores and this one needs 1, so they will share
0 AB

# A launch is pinned even if the record can't be kept
$ two_cores
$ PBSPIN_RECORD_DIR=/proc pbspin --strict launch hydra 2 where 2>&1 | sed 's/, as .*//' | sort
0 A
1 B
pbspin: HOST: launches side by side may collide

# One width for each rank
$ BOX='pack:2 numa:1 core:16 pu:1'
$ plan -c 4,4,16,2
any agent 16-19 20-23 0-15 24-25
$ plan -c 4,2,1 -n 2; plan -c 4,4 -n 4
any agent 0-3 16-17
pbspin: HOST: -c lists 2 widths for 4 ranks, so all get the same
any agent 0-7 8-15 16-23 24-31
$ plan -c 2,4 -t 3
pbspin: HOST: local rank 0 has 3 threads for 2 CPUs; lower its thread count, or widen it with -c
any agent 0-1 16-19

# Thread counts by colon segment set the widths
$ fake_mpis; BOX='pack:1 core:12 pu:1'; shape='[.route, (.hosts[0].ranks[] | "\(.cpus)/\(.threads)")] | join(" ")'
$ ask "$shape" intel/mpirun -n 2 -env OMP_NUM_THREADS 4 a : -n 1 -env OMP_NUM_THREADS=1 b
variables 0-3/4 4-7/4 8/1
$ ask "$shape" ompi4/mpirun -n 1 -x OMP_NUM_THREADS=4 a : -n 2 b
agent 0-3/4 4-7/null 8-11/null
$ ask "$shape" ompi5/mpirun -n 1 -x OMP_NUM_THREADS=2 a : -n 1 b : -n 1 -x OMP_NUM_THREADS=5 c
agent 0-1/2 2-3/2 4-8/5
$ NCPUS=12 OMP_NUM_THREADS=12 ask "$shape" -q mpich/mpirun -n 1 -env OMP_NUM_THREADS 8 a : -n 2 b
variables 0-7/8 8-9/2 10-11/2

# A rank that a script gives more threads than CPUs gets a warning
$ two_cores; eval "$(pbspin --env)"
$ MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 OMP_NUM_THREADS=1 where --stay >first & await 1 first; cat first
- A threads=1
$ MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2 OMP_NUM_THREADS=3 where; touch done; wait
pbspin: HOST: local rank 1 has 3 threads for 1 CPU; lower its thread count, or widen it with -c
- B threads=3

# Memory stays inside the allowed nodes, and HBM deals no core twice
$ places='[.mem, (.hosts[0].ranks[] | "\(.cpus)/\(.mems)")] | join(" ")'
$ BOX='pack:2 [numa] [numa] core:2 pu:1' ask "$places" --mem bind -n 2
bind 0-1/0-1 2-3/2-3
$ BOX='pack:1 [numa][numa][numa][numa][numa][numa][numa][numa][numa] core:2 pu:1' ask "$places" --mem interleave
interleave 0/0-8 1/0-8
$ lstopo-no-graphics -i "$BOX" --of xml | sed 's/allowed_nodeset="[^"]*"/allowed_nodeset="0x2"/' >box.xml
$ BOX=box.xml ask "$places" --mem bind -n 2
bind 0-7/1 8-15/1

# A rank gets the memory policy that was asked for
$ needs numactl; numactl --interleave all true 2>/dev/null || skip needs memory policies
$ for policy in bind interleave; do pbspin --mem $policy launch hydra 1 numactl --show | grep ^policy; done
policy: bind
policy: interleave

# A host is discovered once, and anew if it has changed or the file is damaged
$ lstopo-no-graphics -i 'numa:1 core:1 pu:1' box.xml; export HWLOC_THISSYSTEM=1 HWLOC_XMLFILE=$PWD/box.xml
$ cores() { pbspin -q --dry-run --cpus all | grep '^socket' | cut -c19- | wc -w; }
$ cores; cp -p box.xml old.xml; lstopo-no-graphics -f -i 'numa:1 core:3 pu:1' box.xml
1
$ touch -r old.xml box.xml; cores
1
$ echo damage | dd of="$(echo pbspin3-*/cache-*)" bs=1 seek=70 conv=notrunc status=none; cores
3
$ cp old.xml box.xml; cores
1
