/* Seeing through wrappers/bin/mpirun, which stands in for a real launcher. */
#pragma once

#include <stdbool.h>

/*
 * If command[0] is the stand-in, replaces it with the real launcher, or exits with 127.
 * Returns whether it was.
 */
bool stand_in_resolve(char **command);
