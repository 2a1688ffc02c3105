# A task keeps its cores whatever its program does, and the program has nothing of pbspin's
$ needs mpirun.mpich tcsh python3; two_cores
$ printf '#!/bin/sh\nexec mpirun.mpich -n 1 where --stay\n' >script; chmod +x script
$ keeps() { rm -f done out; pbspin --task "$@" >out & await 1 out; pbspin --task where; touch done; wait; }
$ keeps mpirun.mpich -n 1 where --stay; keeps ./script; keeps tcsh -fc '$ROOT/tests/bin/where --stay'
- B
- B
- B
$ ulimit -n 64; keeps python3 -c 'import os; os.closerange(3, 64); os.execvp("where", ["where", "--stay"])'
- B
$ pbspin --task sh -c 'ls -l /proc/$$/fd' | grep -c pbspin3
0

# A rank keeps its cores when it becomes a launcher, or closes its descriptors
$ needs mpirun.mpich mpirun.openmpi tcsh; two_cores
$ keeps() { rm -f done out; "$@" >out & await 1 out; pbspin --task where; touch done; wait; }
$ keeps pbspin -c 1 launch hydra 1 sh -c 'exec pbspin mpirun.mpich -n 1 where --stay'
- B
$ keeps pbspin -c 1 mpirun.openmpi -n 1 tcsh -fc '$ROOT/tests/bin/where --stay'
- B

# The parent passes signals on, ends as its child did, and takes the child along
$ pbspin --task sh -c 'trap "echo got; exit 7" USR1; where; while sleep 0.05; do :; done' >out & await 1 out; kill -USR1 $!; wait $!; echo $?; tail -n 1 out
7
got
$ python3 -c 'import subprocess; print(subprocess.run(["pbspin", "--task", "sh", "-c", "kill $$"]).returncode)'
-15
$ pbspin --task sh -c 'echo $$; exec sleep 99' >pid & await 1 pid; disown; kill -9 $!
$ is_gone() { [[ $(ps -o state= -p "$1") != [RS] ]]; }; eventually is_gone "$(<pid)" && echo gone
gone

# A signal arrives once, whether it is sent to the parent, its group, or each process of the session
$ needs python3; cat >count.py <<'END'
> import signal, time
> signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
> print(0, flush=True)
> signal.sigwait([signal.SIGRTMAX])
> print(len(list(iter(lambda: signal.sigtimedwait([signal.SIGRTMIN], 0), None))))
> END
$ has_witnesses() { [[ $(pgrep -c -s "$2" -x signal-witness) == "$1" ]]; }
$ count() {
>     rm -f out; setsid pbspin --task python3 count.py >out & await 1 out; eventually has_witnesses 1 $!
>     "$@" $!; kill -RTMAX $!; wait $!; tail -n 1 out
> }
$ to_group() { kill -RTMIN -- "-$1"; }; to_session() { kill -RTMIN $(pgrep -s "$1"); }
$ count kill -RTMIN; count to_group; count to_session
1
1
1
$ two_cores; whole_job_on here; export PBS_JOBID=$BASHPID.server
$ setsid pbspin --task pbspin --task where --stay >inner & await 1 inner; eventually has_witnesses 2 $!
$ verify --json; touch done; wait; jq ".hosts[0].ranks | length" report
1

# A missing record directory is made, and without a record nothing that waits is pinned
$ two_cores; PBSPIN_RECORD_DIR=$PWD/a/b pbspin --task where
- A
$ export PBSPIN_RECORD_DIR=/proc/none; NCPUS=2 OMP_NUM_THREADS=2 pbspin --task where 2>&1 | sed 's/, as .*//'
pbspin: not pinning or waiting
- AB threads=1
$ pbspin --strict --wait --mpi mpich -n 1 where 2>/dev/null; echo $?
125

# What waits gets exactly what it reserves
$ fake_mpis; NCPUS=8 OMP_NUM_THREADS=8 ask '[.hosts[0].ranks[] | .cpus, .threads]' --wait mpich/mpirun -n 2 app
["0-1",1,"8-9",1]
$ OMP_NUM_THREADS=2 plan --wait mpich/mpirun -n 1 app; plan --task -c 3 app
mpich variables 0-3
any agent 0-5

# Each launcher is told the hosts in its own way: as few as will do, and the fullest that fit
$ fake_mpis; job_on here here big big big big small small small
$ told() { ask '.command[1:] | join(" ")' --wait --all-hosts "$@"; }
$ told mpich/mpirun -n 3 app; told mpich/mpirun -n 6 app; told -t 2 ompi4/mpirun -n 1 a : -n 2 b; told mpich/mpirun -ppn 2 -n 3 app
-hosts small:3 -n 3 app
-hosts big:4,HOST:2 -n 6 app
--host big:1 -n 1 a : --host big:1,HOST:1 -n 2 b
-hosts big:2,HOST:1 -ppn 2 -n 3 app
$ printf '#!/bin/sh\n[ "$1" = -n ] && cat "$PBS_NODEFILE" || { echo "$1"; cat "$2"; }\n' | tee pals/mpiexec mpt/mpiexec_mpt >intel/mpiexec.hydra
$ for launcher in intel/mpiexec.hydra pals/mpiexec mpt/mpiexec_mpt; do pbspin -q --wait --all-hosts $launcher -n 3 ./dump | xargs; done
-machinefile small small small
--hostfile small small small
small small small

# A member that can never start is refused at once
$ fake_mpis; job_on here here far far; refusal() { pbspin --wait --all-hosts "$@" 2>&1 | cut -d';' -f1; }
$ refusal mpich/mpirun -n 5 app; refusal mpich/mpirun app; refusal mpich/mpirun -hosts far -n 1 app; refusal --task app
pbspin: --all-hosts: the launch can never start, as there is no room for its 5 ranks of 1 core in the job's 4 cores on 2 hosts
pbspin: --all-hosts: the launcher's line has no rank count
pbspin: --all-hosts: the launcher's line names hosts
pbspin: a task runs on this host

# Inherited options give way before a member is refused
$ fake_mpis; job_on here here far far
$ for options in '-c 2' '-t 2' '--exclude 0' '--cpus 0' --gpus; do
>     PBSPIN_OPTIONS=$options pbspin --dry-run --json --topology 'core:2 pu:1' --wait --all-hosts mpich/mpirun -n 4 app 2>&1 >plan | cut -d, -f1
>     jq -r '.command[2]' plan
> done
pbspin: ignoring the inherited -c
HOST:2,far:2
pbspin: ignoring the inherited -t
HOST:2,far:2
pbspin: ignoring the inherited --exclude
HOST:2,far:2
pbspin: ignoring the inherited --cpus
HOST:2,far:2
pbspin: ignoring the inherited --gpus
HOST:2,far:2

# Members wait for other hosts' cores, and a killed one frees them
$ fake_mpis; job_on far far away; printf '#!/bin/sh\necho "0 $2"; exec where --stay >/dev/null\n' >mpich/mpiexec.hydra
$ member() { exec pbspin -q --wait "$@"; }
$ member --all-hosts mpich/mpirun -n 2 app >>out & first=$!; await 1 out
$ member mpich/mpirun -hosts far -n 1 app >>out & eventually is_waiting $!
$ member --all-hosts mpich/mpirun -n 1 app >>out & await 2 out; disown $first; kill -9 $first; await 3 out; touch done; wait; cat out
0 far:2
0 away:1
0 far

# With --gpus a member waits for GPUs too
$ needs python3; fake_mpis; BOX=box.xml; gpu-box 'pack:1 numa:1 core:4 pu:1' {0:01,0:02}:0302:10de:20b0 >box.xml
$ job_on here here here here far far far far; export PBS_GPUFILE=$PWD/granted; printf '%s\n' "$(uname -n)-gpu0" far-gpu{0,1} >granted
$ ask '.command[2]' --wait --all-hosts --gpus mpich/mpirun -n 3 app
far:2,HOST:1

# A launch inside a task stays on the task's host
$ needs mpirun.mpich; two_cores; job_on far far here here; export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=/bin/false
$ pbspin --cpus all --task -c 2 mpirun.mpich -n 2 where | sort | xargs; pbspin --cpus all --task sh -c 'mpirun.mpich where'
0 A 1 B
0 A

# A rehearsal says that the launch would wait, and doesn't wait itself
$ needs mpirun.openmpi; two_cores; pbspin --task -c 2 where --stay >out & await 1 out
$ for count in '-n 2' ''; do pbspin --check --json --wait mpirun.openmpi $count true | jq -c '.warning_kinds + .faults'; done
["waiting"]
["waiting"]
$ touch done; wait

# --verify shows who waits, and who holds the others up
$ two_cores; whole_job_on here; export PBS_JOBID=$BASHPID.server
$ pbspin --task -c 2 where --stay >out & await 1 out
$ pbspin --task true & eventually is_waiting $!; kill -STOP $!; stopped=$!; pbspin --task sleep 0 & eventually is_waiting $!
$ verify --json; kill -CONT $stopped; touch done; wait; jq -r '.hosts[0].waiting, .warnings[]' report | grep -e '^[0-9]' -e 'process [0-9]' | sed -E 's/ss [0-9]+/ss N/'
2
HOST: tasks or launches wait for the cores of those that run, 2 in all, led by process N (pbspin --task true); a pipeline has to be one task
HOST: process N (pbspin --task true) is stopped, and holds up all who came after it; continue it or kill it

# What waits keeps to its cores even where pbspin doesn't place the ranks
$ needs mpirun.openmpi; two_cores; pbspin --task where --stay >first & await 1 first
$ echo 'int system(const char *); int main(int c, char **v) { return system(v[1]); }' | cc -xc - -o driver
$ pbspin --task ./driver 'mpirun.openmpi -n 1 where'; pbspin -q --wait mpirun.openmpi --bind-to core -n 1 where; touch done; wait
0 B
0 B
