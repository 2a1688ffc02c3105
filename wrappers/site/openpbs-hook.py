"""Pins every job's mpirun, as an execjob_launch hook; see pbspin(7).

    qmgr -c 'create hook pbspin event=execjob_launch'
    qmgr -c 'import hook pbspin application/x-python default openpbs-hook.py'

A hook runs as root, so this one runs nothing. It sets what "pbspin --env --site" would.
"""
import os

import pbs

QUEUES = []  # such as ["batch", "long"]; none means all
OPTIONS = ""  # such as "--exclude 0"

STARTER = "@PREFIX@/lib/pbspin/pbspin-start"
LIBRARY = "@PREFIX@/lib/pbspin/libpbspin-preload.so"


def append(env, name, entry):
    entries = [old for old in (env[name] if name in env else "").split(":") if old]
    env[name] = ":".join(entries if entry in entries else entries + [entry])


def add_hooks(env):
    if QUEUES and not ("PBS_QUEUE" in env and env["PBS_QUEUE"] in QUEUES):
        return
    # Hooks that the job brought along, through qsub -V, are the user's own.
    if "PBSPIN_PREFIX" in env or not (os.path.isfile(STARTER) and os.path.isfile(LIBRARY)):
        return
    append(env, "LD_PRELOAD", LIBRARY)
    append(env, "ASAN_OPTIONS", "verify_asan_link_order=0")
    env["PBSPIN_PREFIX"] = " ".join([STARTER, "--site"] + OPTIONS.split() + ["--"])


try:
    add_hooks(pbs.event().env)
except Exception as error:  # An exception that escapes would reject the job.
    pbs.logmsg(pbs.LOG_WARNING, "pbspin: not pinning this job: %s" % error)
pbs.event().accept()
