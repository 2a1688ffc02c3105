# shellcheck shell=sh
# Source this from sh, bash, ksh or zsh to pin every later launch. pbspin must be in PATH.
# Options come from PBSPIN_OPTIONS.
eval "$(pbspin --env || echo false)"
