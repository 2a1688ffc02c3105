# shellcheck shell=sh
# Pins every job's mpirun. Copy this to /etc/profile.d/pbspin.sh on the compute hosts.
# The settings are in @PREFIX@/etc/pbspin.conf; see pbspin(7).

# A pbspin that is missing or broken must not disturb the job.
if [ -n "${PBS_JOBID-}" ] && { pbspin_code=$('@PREFIX@/bin/pbspin' --env --site); } 2>/dev/null; then
    eval "$pbspin_code"
fi
unset pbspin_code
