/* --help and --version. */
#pragma once

_Noreturn void print_usage(void);
_Noreturn void print_version(void);
