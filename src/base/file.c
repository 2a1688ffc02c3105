#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"

struct text file_read_open(int fd, size_t most)
{
    struct text text = {};
    char chunk[16384];
    ssize_t length;
    do {
        length = read(fd, chunk, MIN(sizeof chunk, most - text.length));
        if (length < 0)
            return (struct text){};
        text_append(&text, chunk, (size_t)length);
    } while (length > 0);
    return text;
}

struct text file_read(const char *path, size_t most)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct text){};
    const struct text text = file_read_open(fd, most);
    const int error = errno;
    close(fd);
    errno = error;
    return text;
}

const char *file_line(const char *path)
{
    char *line = file_read(path, 4096).chars;
    return strsep(&line, "\n");
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

const char *file_real_path(const char *path)
{
    char *real = realpath(path, nullptr);
    return real ? arena_adopt(real, free) : nullptr;
}

struct words file_glob(const char *pattern)
{
    struct words paths = {};
    glob_t found = {};
    if (glob(pattern, GLOB_BRACE, nullptr, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            words_add(&paths, format("%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

const char *file_unnamed(struct text content)
{
    const int fd = memfd_create("pbspin", MFD_CLOEXEC);
    const bool written = write(fd, content.chars, content.length) == (ssize_t)content.length;
    /* Well above the standard streams, in case one of them is closed. */
    const char *path = format("/dev/fd/%d", written ? fcntl(fd, F_DUPFD, 10) : -1);
    close(fd);
    return file_exists(path) ? path : nullptr;
}
