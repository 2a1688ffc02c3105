/*
 * A part of the preload library. Before glibc 2.34, libpthread takes the first turn from it, and an
 * OpenMP runtime may then narrow the mask before its constructor runs. The loader calls an ifunc's
 * resolver earlier still, while it relocates, so the mask is noted there.
 */
#include <sys/syscall.h>

/* Borrowed from the program's own libc. */
[[gnu::weak]] long syscall(long number, ...);
[[gnu::weak]] const char *gnu_get_libc_version(void);

static unsigned long first_mask[128];
static long first_mask_bytes;

/* Pointers in data are filled in by then, but on POWER the stubs for plain calls are not. */
static long (*const volatile early_syscall)(long, ...) = syscall;
static const char *(*const volatile early_version)(void) = gnu_get_libc_version;

static void restore_first_mask(void)
{
    if (first_mask_bytes > 0)
        syscall(SYS_sched_setaffinity, 0, first_mask_bytes, first_mask);
}

[[gnu::used]] static void (*note_first_mask(void))(void)
{
    const char *version = early_version ? early_version() : "";
    if (version[0] == '2' && (version[2] - '0') * 10 + version[3] - '0' < 34)
        first_mask_bytes = early_syscall(SYS_sched_getaffinity, 0, sizeof first_mask, first_mask);
    return restore_first_mask;
}

/*
 * musl refuses a library that needs an ifunc. So the symbol has two versions: glibc takes the ifunc
 * that is asked for, and musl, which ignores versions, takes the plain default. See preload.map.
 */
[[gnu::ifunc("note_first_mask")]] void restore_through_ifunc(void);
[[gnu::alias("restore_first_mask")]] void restore_plainly(void);
__asm__(".symver restore_through_ifunc, pbspin_restore_mask@GLIBC_ONLY");
__asm__(".symver restore_plainly, pbspin_restore_mask@@ANY_LIBC");
