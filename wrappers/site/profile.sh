# shellcheck shell=sh
# Pins every job's mpirun. Copy this to /etc/profile.d/pbspin.sh on the compute hosts; see pbspin(7).
pbspin_queues=  # such as 'batch long'; none means all
pbspin_options= # such as '--exclude 0'

case ${PBS_JOBID:+job}" ${pbspin_queues:-${PBS_QUEUE-}} " in
job*" ${PBS_QUEUE-} "*)
    # A pbspin that is missing or broken must not disturb the job.
    if { pbspin_code=$(eval "'@PREFIX@/bin/pbspin' --env --site $pbspin_options"); } 2>/dev/null; then
        eval "$pbspin_code"
    fi
    ;;
esac
unset pbspin_queues pbspin_options pbspin_code
