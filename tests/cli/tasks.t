# Tasks wait for a core, and never share one
$ two_cores
$ task='cpu=$(where); mkdir "on$cpu" || echo shared; sleep 0.05; rmdir "on$cpu"; echo "$cpu"'
$ for _ in {1..20}; do pbspin --task sh -c "$task" >>out & done; wait; sort -u out; wc -l <out
- A
- B
20

# Waiters are served in order, so a wide task isn't starved
$ two_cores; pbspin --task where --stay >first & await 1 first
$ pbspin --task -c 2 sh -c 'echo wide $(where)' >>out & eventually is_waiting $!
$ pbspin --task echo narrow >>out & eventually is_waiting $!; cat out
$ touch done; wait; cat out
wide - AB
narrow

# A killed task frees its cores, though its children live on, and a stopped one holds up nobody else
$ two_cores; pbspin --task -c 2 sh -c 'where --stay & wait' >first & await 1 first; holder=$!
$ pbspin --task -c 2 where >next & eventually is_waiting $!; disown $holder; kill -9 $holder; await 1 next; cat next
- AB
$ pbspin --task where --stay >second & await 1 second; kill -STOP $!; timeout 60 pbspin launch hydra 1 where
0 B
$ kill -CONT $!; touch done; wait

# A task has its program's input, signals and status
$ echo typed | pbspin --task cat; status_of pbspin --task sh -c 'exit 3'
typed
status 3
$ two_cores; signals() { "$@" grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -c1-7,18-; }
$ pbspin --task -c 2 where --stay >first & await 1 first
$ (trap '' HUP CHLD; signals >plain; signals pbspin --task >task) &
$ waits_below() { for pid in $(pgrep -P "$1"); do is_waiting "$pid" && return; done; is_waiting "$1"; }
$ eventually waits_below $!; touch done; wait; cmp plain task && echo same
same

# A task that can never fit is refused at once
$ two_cores
$ status_of pbspin --task -c 3 where 2>&1 | sed 's/, on the CPUs.*//'
pbspin: the task can never start, as it needs 3 cores and there are only 2
status 125

# A task's threads follow its cores
$ two_cores; export NCPUS=2 OMP_NUM_THREADS=2
$ pbspin --task where; pbspin --task -t 2 where; pbspin --task -c 2 -t auto where
- A threads=1
- AB threads=2
- AB threads=2

# Inside a rank or a task, tasks and launches divide its domain
$ needs mpirun.mpich; two_cores
$ pbspin mpirun.mpich -n 1 sh -c 'for _ in 1 2; do pbspin --task where --stay & done; wait' >tasks &
$ await 2 tasks; touch done; wait; sort tasks | xargs
0 A 0 B
$ pbspin --task -c 2 mpirun.mpich -n 2 where | sort | xargs
0 A 1 B

# Tasks that can't be pinned still take turns
$ two_cores; job_on here
$ { for _ in 1 2 3; do pbspin --task sh -c 'mkdir on && sleep 0.1 && rmdir on && where' & done; wait; } 2>&1 | sed 's/cpuset.*/cpuset/'
pbspin: HOST: not pinning: the job has no cpuset
- AB
- AB
- AB

# Launches wait with --wait
$ needs mpirun.mpich mpirun.openmpi; two_cores
$ task='cpu=$(where); mkdir "$cpu" && sleep 0.2 && rmdir "$cpu" && echo "$cpu"'
$ for mpi in mpich openmpi mpich; do pbspin --wait --strict mpirun.$mpi -n 2 sh -c "$task" & done | sort | xargs
0 A 0 A 0 A 1 B 1 B 1 B

# A program keeps to the share, and a threaded one gets cores of its own
$ two_cores; make_busy
$ pbspin --cpus "$B" where; pbspin -t 1 where
- B
- AB threads=1
$ pbspin -t 1 ./busy 120 >first & await 1 first; pbspin -t 1 ./busy | cat first -
- A threads=1
- B threads=1
$ pbspin --dry-run --json -t 1 ./busy | jq --arg B "$B" '[.hosts[0].ranks[].cpus] == [$B]'
true
$ pbspin -t 2 ./busy; kill $!
pbspin: HOST: your other launches leave 1 core and this one needs 2, so they will share; --task would wait for free cores
- AB threads=2

# A threaded program's launches have the whole share, also if a library brings in OpenMP
$ needs mpirun.mpich; two_cores
$ echo 'int omp_get_max_threads(void); int n(void) { return omp_get_max_threads(); }' | cc -shared -fopenmp -xc - -o libn.so
$ echo 'int n(void), system(const char *); int main(int c, char **v) { return !n() || system(v[1]); }' |
>     cc -xc - -L. -ln '-Wl,-rpath,$ORIGIN' -o driver
$ pbspin --strict -t 1 ./driver 'where; mpirun.mpich -n 2 where | sort; pbspin launch hydra 2 where | sort' | xargs
- A threads=1 0 A threads=1 1 B threads=1 0 A threads=1 1 B threads=1

# Threads that pbspin hands to a threaded program are reserved
$ two_cores; make_busy; export NCPUS=4 OMP_NUM_THREADS=4
$ pbspin -q launch hydra 1 ./busy 120 >first & await 1 first; cat first
0 AB threads=2
$ pbspin launch hydra 1 ./busy 2>&1 | grep -o 'so they will share.*'; pkill -P $!
so they will share; give each a part with -t or -c, or have it wait for cores with --wait

# -t auto
$ needs mpirun.mpich; two_cores
$ pbspin -t auto mpirun.mpich -n 1 where; pbspin -t auto launch hydra 2 where | sort
0 AB threads=2
0 A threads=1
1 B threads=1

# torchrun's workers
$ two_cores; export LOCAL_WORLD_SIZE=2
$ LOCAL_RANK=1 pbspin --rank where; LOCAL_RANK=0 pbspin --rank where
- B
- A

# Jobs never meet in the record, and PID namespaces don't confuse it
$ two_cores; unshare -pf --mount-proc true 2>/dev/null || skip needs PID namespaces
$ pbspin --task where --stay >first & await 1 first
$ unshare -pf --mount-proc pbspin --task where; pbspin --task where
- B
- B
$ PBS_JOBID=8.server pbspin --task --cpus all where; touch done; wait
- A
