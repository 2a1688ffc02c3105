# Source this from csh or tcsh to pin every later launch. pbspin must be in PATH.
# Options come from PBSPIN_OPTIONS.
eval "`pbspin --env=csh || echo false`"
