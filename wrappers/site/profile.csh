# Pins every job's mpirun. Copy this to /etc/profile.d/pbspin.csh on the compute hosts; see pbspin(7).
# Queues are such as 'batch long', and none means all. Options are such as '--exclude 0'.
set pbspin_queues = ''
set pbspin_options = ''

if ($?PBS_JOBID) then
    set pbspin_queue = "`printenv PBS_QUEUE; true`"
    if ("$pbspin_queues" == "" || " $pbspin_queues " =~ *" $pbspin_queue "*) then
        # A pbspin that is missing or broken must not disturb the job.
        eval "`sh -c 'exec 2>/dev/null; @PREFIX@/bin/pbspin --env=csh --site $pbspin_options; true'`"
    endif
endif
unset pbspin_queues pbspin_queue pbspin_options
