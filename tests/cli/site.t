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
$ PBSPIN=off mpirun.mpich -n 2 where | sort | xargs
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
pbspin: ignoring PBSPIN_OPTIONS: unknown option '-z'; see 'pbspin --help'
0 A 1 B
$ rm pbspin; cp /bin/false pbspin; mpirun.mpich -n 2 where | sort | xargs
pbspin: not pinning: cannot run ./pbspin-start on this host; install it at the same path on all
0 AB 1 AB

# The site's files act only in a job, and only in the queues that they list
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
$ sed -i "s/^pbspin_queues= /pbspin_queues='long big' /; s/queues = ''/queues = 'long big'/; s/^QUEUES = \[\]/QUEUES = ['long', 'big']/" profile.* *.py
$ hooked | grep -c -- --site; PBS_QUEUE=big hooked | grep -c -- --site
0
3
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
