"""Pins every job's mpirun, as an execjob_launch hook; see pbspin(7).

    qmgr -c 'create hook pbspin event=execjob_launch'
    qmgr -c 'import hook pbspin application/x-python default openpbs-hook.py'

A hook runs as root, so this one runs nothing. It sets what "pbspin --env --site" would.
The settings are in @PREFIX@/etc/pbspin.conf, which each launch reads.
"""
import os

import pbs

STARTER = "@PREFIX@/lib/pbspin/pbspin-start"
LIBRARY = "@PREFIX@/lib/pbspin/libpbspin-preload.so"


def value_of(env, name):
    return env[name] if name in env else ""


def append(env, name, entry):
    entries = [old for old in value_of(env, name).split(":") if old]
    # pbs_mom would cut the user's own value short at a comma.
    if entry not in entries and "," not in value_of(env, name):
        env[name] = ":".join(entries + [entry])


def add_hooks(env):
    if value_of(env, "PBSPIN").lower() in ("off", "0", "no", "false"):
        return
    # Hooks that the job brought along, through qsub -V, stay as they are.
    if "PBSPIN_PREFIX" in env or not (os.path.isfile(STARTER) and os.path.isfile(LIBRARY)):
        return
    append(env, "LD_PRELOAD", LIBRARY)
    append(env, "ASAN_OPTIONS", "verify_asan_link_order=0")
    env["PBSPIN_PREFIX"] = STARTER + " --site --"


try:
    add_hooks(pbs.event().env)
except Exception as error:  # An exception that escapes would reject the job.
    pbs.logmsg(pbs.LOG_WARNING, "pbspin: not pinning this job: %s" % error)
pbs.event().accept()
