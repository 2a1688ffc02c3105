/* Reading whole files, and finding them. Every result belongs to the arena. */
#pragma once

#include "base/text.h"

/* Reads up to `most` bytes. On failure `chars` is null and errno says why. */
struct text file_read(const char *path, size_t most);
struct text file_read_open(int fd, size_t most);

/* The first line of a small file, such as those in /sys, or null. */
const char *file_line(const char *path);

bool file_exists(const char *path);

/* The path with every symbolic link resolved, or null. */
const char *file_real_path(const char *path);

/* The paths that match a shell pattern, which may have braces. */
struct words file_glob(const char *pattern);

/* The path of an open file with this content, which nobody has to remove; or null. */
const char *file_unnamed(struct text content);
