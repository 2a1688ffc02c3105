# Pins every job's mpirun. Copy this to /etc/profile.d/pbspin.csh on the compute hosts.
# The settings are in @PREFIX@/etc/pbspin.conf; see pbspin(7).

if ($?PBS_JOBID) then
    # A pbspin that is missing or broken must not disturb the job.
    eval "`sh -c 'exec 2>/dev/null; @PREFIX@/bin/pbspin --env=csh --site; true'`"
endif
