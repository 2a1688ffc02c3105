# Under --site, the user's bindings win in silence
$ needs mpirun.mpich mpirun.openmpi; two_cores; eval "$(pbspin --env --site)"
$ mpirun.mpich -n 2 where | sort | xargs
0 A 1 B
$ mpirun.openmpi -n 2 --bind-to none where | sort | xargs
0 AB 1 AB
$ HYDRA_BINDING=user:$B,$A mpirun.mpich -n 2 where | sort | xargs
0 B 1 A
$ OMPI_MCA_hwloc_base_binding_policy=none mpirun.openmpi -n 2 where | sort | xargs
0 AB 1 AB
$ GOMP_CPU_AFFINITY=$A mpirun.mpich -n 1 printenv GOMP_CPU_AFFINITY | grep -cx "$A"
1
$ echo "localhost:2 binding=user:$B,$A" >hosts; mpirun.mpich -f hosts -n 2 where | sort | xargs
0 B 1 A
$ PBSPIN=off mpirun.mpich -n 2 where | sort | xargs; mpirun.mpich -n 2 -genv PBSPIN off where | sort | xargs
0 AB 1 AB
0 AB 1 AB
$ mpirun.mpich -n 2 env "OMP_PLACES={$B}" where | sort | xargs; mpirun.mpich -n 2 pbspin --task -t 2 where | sort | xargs
0 AB 1 AB
0 AB threads=2 1 AB threads=2
$ echo "taskset -c $B where" >bind; mpirun.mpich -n 2 sh -c 'where; . ./bind' | sort | xargs
0 AB 0 B 1 AB 1 B

# A site's default yields to a script that runs pbspin, but not to one that only names it
$ needs mpirun.mpich; two_cores; eval "$(pbspin --env --site)"
$ for line in 'pbspin=/opt/bin/pbspin' 'taskset=/bin/taskset' 'ls -d /opt/pbspin' 'module load pbspin gcc' 'run="pbspin --rank"'; do
>     printf '#!/bin/sh\nif false; then %s; fi\nwhere\n' "$line" >script; chmod +x script
>     mpirun.mpich -n 2 ./script | sort | xargs
> done
0 A 1 B
0 A 1 B
0 A 1 B
0 A 1 B
0 AB 1 AB

# A job without MPI, or a container, notices nothing
$ eval "$(pbspin --env --site)"; env | grep -oE '^(PBSPIN_[^R][A-Z]*|LD_PRELOAD|I_MPI|OMPI_MCA|HYDRA)' | sort | xargs
LD_PRELOAD PBSPIN_PREFIX
$ printf '#!/bin/sh\necho "[$LD_PRELOAD$PBSPIN_PREFIX]" "$@"\n' >apptainer; chmod +x apptainer
$ ./apptainer exec image
[] exec image

# Neither a broken pbspin nor bad options stop a site's jobs
$ needs mpirun.mpich; two_cores; cp "$BUILD"/{pbspin,pbspin-start,libpbspin-preload.so} .; eval "$(./pbspin --env --site)"
$ PBSPIN_OPTIONS=-z mpirun.mpich -n 2 where | sort | xargs
0 A 1 B
$ rm pbspin; cp /bin/false pbspin; mpirun.mpich -n 2 where | sort | xargs
0 AB 1 AB

# The site's files act only in a job that has not switched pbspin off
$ needs tcsh python3 make; make -s -C "$ROOT" -o all install BUILD="$BUILD" PREFIX="$PWD/p" >/dev/null; cp p/share/pbspin/site/* .
$ printf '%s\n' 'import os' 'class Event: env = dict(os.environ); accept = lambda self: os.execvpe("printenv", ["-", "PBSPIN_PREFIX"], self.env)' 'event = Event' >pbs.py
$ hooked() {
>     sh -euc '. ./profile.sh; printenv PBSPIN_PREFIX'; tcsh -fc 'source profile.csh; printenv PBSPIN_PREFIX'
>     [ -z "${PBS_JOBID-}" ] || python3 -B openpbs-hook.py
> }
$ hooked | grep -c -- --site
0
$ export PBS_JOBID=7.server PBS_QUEUE=batch; hooked | grep -c -- '^./p/lib/pbspin/pbspin-start --site\|/p/lib/pbspin/pbspin-start --site'
3
$ PBSPIN=No hooked | wc -c
0
$ rm -r p; PBS_QUEUE=big hooked | wc -c
0

# A scheduler that is slow or talks nonsense is asked once, and doesn't stop the launch
$ two_cores; job_on here; PATH=$PWD:$PATH
$ printf '#!/bin/sh\necho >>asked; trap "" TERM; sleep 120\n' >qstat; chmod +x qstat
$ for _ in 1 2; do timeout 60 pbspin -q launch hydra 1 where; done; wc -l <asked
0 AB
0 AB
1
$ printf '#!/bin/sh\nyes "    exec_vnode = ((+:" | head -c 100000; head -c 999 /dev/urandom\n' >qstat
$ PBS_JOBID=8.server pbspin -q launch hydra 1 where
0 AB

# Ordinary jobs end and print the same with the default on and off
$ needs mpirun.mpich mpirun.openmpi musl-gcc valgrind python3 tcsh; site_job; export NCPUS=2 OMP_NUM_THREADS=2
$ echo 'int puts(const char *); int main(void) { puts("hello"); return 3; }' >hello.c; musl-gcc hello.c -o musl
$ for tool in address undefined; do cc -fsanitize=$tool hello.c -o $tool 2>/dev/null || skip needs sanitizers; done
$ cat >jobs <<'END'
> ./musl
> ASAN_OPTIONS=detect_leaks=0 ./address
> ./undefined
> tcsh -fc 'echo $#argv' a b
> valgrind -q --tool=none mpirun.mpich -n 1 ./musl
> mpirun.mpich -n 2 ./address
> mpirun.mpich -n 3 where
> mpirun.mpich -n 1 sh -c 'where & where; wait'
> mpirun.mpich -n 1 mpirun.mpich -n 2 where
> mpirun.mpich -n 2 -genv LD_PRELOAD libm.so.6 printenv LD_PRELOAD
> MV2_ENABLE_AFFINITY=1 FLUENT_AFFINITY=1 mpirun.mpich -n 2 printenv MV2_ENABLE_AFFINITY FLUENT_AFFINITY
> echo typed | mpirun.openmpi -n 1 cat
> mpirun.openmpi --oversubscribe -n 3 where | cut -d' ' -f2
> mpirun.openmpi --version
> python3 -c 'import os, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.execvp("mpirun.mpich", ["mpirun", "--version"])'
> END
$ mkfifo silent; run_all() { while read -r job; do sh -c "$job" <>silent >out 2>err; echo "$job: $?"; sort out; cat err; done <jobs; }
$ run_all >off; . p/share/pbspin/site/profile.sh; run_all >on; diff off on && grep -c ': [03]$' on
15

# The settings reach a running job, and the user's own options stay
$ needs mpirun.mpich; site_job; . p/share/pbspin/site/profile.sh; export PBS_QUEUE=batch
$ with() { printf '%s\n' "$@" >p/etc/pbspin.conf; mpirun.mpich -n 2 where | sort | xargs; }
$ with 'mode = off'; with 'mode = report'; with 'queues = long'; with 'mode = pni'; with 'queues = long, batch'
0 AB 1 AB
0 AB 1 AB
0 AB 1 AB
0 AB 1 AB
0 A 1 B
$ echo "options = --exclude $A,9999" >p/etc/pbspin.conf; mpirun.mpich -n 1 where; PBSPIN_OPTIONS="--exclude $B" mpirun.mpich -n 1 where
0 B
0 A
$ eval "$(pbspin --env --cpus "$A")"; . p/share/pbspin/site/profile.sh; mpirun.mpich -n 1 where
0 A

# A user's options ask for pinning where the default alone would hold back
$ needs mpirun.mpich; site_job; . p/share/pbspin/site/profile.sh
$ for options in '' -q '-c 1' '-t 1' --wait; do PBSPIN_OPTIONS=$options mpirun.mpich -n 1 where; done
0 AB
0 AB
0 A
0 AB threads=1
0 A
$ PBSPIN_OPTIONS="--exclude $A" mpirun.mpich -n 2 where | sort | xargs
0 B 1 B
$ echo "options = --exclude $A" >p/etc/pbspin.conf; pbspin --cpus all mpirun.mpich -n 2 where | sort | xargs
0 A 1 B
$ echo 'mode = off' >p/etc/pbspin.conf; PBSPIN_OPTIONS='-c 1' mpirun.mpich -n 1 where
0 AB

# Ranks that can't be pinned keep off what the user excludes, but not off what the site does
$ needs mpirun.mpich mpirun.openmpi; site_job; job_on here; rm -r scheduler; . p/share/pbspin/site/profile.sh
$ for mpi in mpich openmpi; do PBSPIN_OPTIONS="--exclude $A" mpirun.$mpi -n 1 where; done
0 B
0 B
$ echo "options = --exclude $A" >p/etc/pbspin.conf; for mpi in mpich openmpi; do mpirun.$mpi -n 1 where; done
0 AB
0 AB

# A dry run says what the default would do and why, or names a mistake
$ site_job; fake_mpis; try() { pbspin --site --dry-run --topology "$BOX" "$@"; }
$ try mpich/mpirun -n 3 app | grep -A1 ^Action; try --json ompi4/mpirun -n 3 app | jq -r .action
Action pass: the launcher binds nothing itself, and the ranks use only 3 of 8
       cores
pin
$ printf '# ours\noptions = --exlude 0\n' >p/etc/pbspin.conf; status_of try
pbspin: ./p/etc/pbspin.conf, line 2: unknown option '--exlude'; see 'pbspin --help'
status 125

# A rehearsal under --site shows what the default does
$ needs mpirun.mpich; site_job; try() { pbspin --site --check --json mpirun.mpich "$@" true | jq -r '[.hosts[0].ranks[].cpus] + .warnings + [.faults[].kind] | join(" ")'; }
$ [ "$(try -n 2)" = "$A $B" ] && try -n 1 | cut -d' ' -f2-
the site's default does not pin: the launcher binds nothing itself, and the ranks use only 1 of 2 cores unpinned
$ echo 'mode = off' >p/etc/pbspin.conf; try -n 2 | cut -d' ' -f3-
the site's default does not pin: the site's mode is off unpinned
$ echo 'mode = report' >p/etc/pbspin.conf; try -n 2 | cut -d' ' -f3-
not checked: where jobs' ranks go now; in the site's report mode, this is only logged

# A site's exclusion yields to the user's CPUs, and to a launch that needs them all
$ needs mpirun.mpich mpirun.openmpi; site_job; . p/share/pbspin/site/profile.sh; echo "options = --exclude $A" >p/etc/pbspin.conf
$ pbspin mpirun.mpich -n 1 where; pbspin --task where; pbspin sh -c 'mpirun.openmpi -n 1 where; pbspin --cpus all mpirun.mpich -n 1 where'
0 B
- B
0 B
0 AB
$ for options in '' '-c 1' '--cpus all' --wait; do PBSPIN_OPTIONS=$options mpirun.openmpi -n 2 where | sort | xargs; done
0 A 1 B
0 A 1 B
0 A 1 B
0 A 1 B
$ PBSPIN_OPTIONS='--cpus all' mpirun.mpich -n 1 where; pbspin mpirun.mpich -n 2 where | sort | xargs; pbspin --task -t 2 where
0 AB
pbspin: HOST: ignoring the site's --exclude, which leaves too few cores
0 A 1 B
pbspin: ignoring the site's --exclude, with which this could never start
- AB threads=2
$ echo "options = --cpus all --exclude $A" >p/etc/pbspin.conf; pbspin --cpus all mpirun.mpich -n 2 where | sort | xargs
0 A 1 B

# Each launch gets one line in syslog
$ needs mpirun.mpich python3; site_job; unshare -m true 2>/dev/null || skip needs a mount namespace
$ python3 -c 'import socket, sys
> log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); log.bind("socket")
> for _ in range(4): print(log.recv(999).decode().split("]: ")[1])' >log & eventually test -S socket
$ cat >job <<'END'
> mkdir dev; mount --rbind /dev dev; mount -t tmpfs tmpfs /dev; ln -s "$PWD"/dev/{null,fd,shm} /dev; ln -s "$PWD/socket" /dev/log
> . p/share/pbspin/site/profile.sh; mpirun.mpich -n 2 true; mpirun.mpich -n 2 -bind-to core true
> for mode in report oof; do echo "mode = $mode" >p/etc/pbspin.conf; mpirun.mpich -n 2 true; done
> END
$ unshare -m bash job; wait; sed "s/user=$(id -un)/user=ME/" log
job=7.server user=ME launcher=mpirun.mpich action=pin: nothing stands in the way
job=7.server user=ME launcher=mpirun.mpich action=pass: it yields to '-bind-to core'
job=7.server user=ME launcher=mpirun.mpich action=would-pin: nothing stands in the way
job=7.server user=ME launcher=mpirun.mpich action=pass: ./p/etc/pbspin.conf, line 1: mode 'oof': expected pin, report or off

# The hooks of release 0.2.0 break no job, whatever their options
$ needs mpirun.mpich; site_job; export LD_PRELOAD=$PWD/p/lib/pbspin/libpbspin-preload.so
$ for options in '--dry-run --' '--exclude 9999' '--frobnicate --' '--from=n=2@strict=1 --'; do
>     PBSPIN_PREFIX="$PWD/p/lib/pbspin/pbspin-start --site $options" mpirun.mpich -n 2 where | sort | xargs
> done
0 A 1 B
0 A 1 B
0 AB 1 AB
0 A 1 B

# Installing again leaves the settings, and the files that running jobs have open
$ site_job; echo 'mode = off' >p/etc/pbspin.conf; ln p/bin/pbspin old; site_job; cat p/etc/pbspin.conf; stat -c %h old
mode = off
1
