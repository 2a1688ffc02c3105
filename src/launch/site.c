#include "launch/site.h"

#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/file.h"
#include "hook/hooks.h"
#include "pbs/job.h"
#include "pin/options.h"

/* People put quotes around values, and spaces behind commas. */
static const char *read_options(struct site *site, const char *value)
{
    const struct words words = words_split(value, " \t\"'");
    struct text line = {};
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.at[i];
        const bool has_comma = word[strlen(word) - 1] == ',';
        const bool list_goes_on = has_comma && i + 1 < words.count && *words.at[i + 1] != '-';
        text_add(&line, "%.*s%s", (int)strlen(word) - has_comma, word, list_goes_on ? "," : " ");
    }
    site->options = line.chars;
    struct options options = {};
    const char *problem = options_read_inherited(&options, site->options);
    const bool disturbs = options.strict || options.wait || options.voice == VOICE_VERBOSE;
    return !problem && disturbs ? "--strict, --wait and --verbose would disturb jobs" : problem;
}

/* Returns what is wrong with the line, or null. */
static const char *read_line(struct site *site, char *line)
{
    line = strsep(&line, "#");
    const char *name = words_join(words_split(strsep(&line, "="), " \t"), " ");
    const struct words words = words_split(line, " \t,;\"'");
    const char *value = lower_case(words_join(words, " "));
    if (!line && !*name)
        return nullptr;
    if (line && !strcasecmp(name, "options"))
        return read_options(site, line);
    if (line && !strcasecmp(name, "queues")) {
        site->queues = equal(value, "all") || equal(value, "*") ? (struct words){} : words;
        return strchr(value, '=') ? format("queues '%s': expected only their names", value)
                                  : nullptr;
    }
    if (!line || strcasecmp(name, "mode") != 0)
        return format("'%s': expected mode, queues or options, and then '='", name);
    site->mode = equal(value, "pin") ? SITE_PIN : equal(value, "report") ? SITE_REPORT : SITE_OFF;
    return site->mode == SITE_OFF && !equal(value, "off")
               ? format("mode '%s': expected pin, report or off", words_join(words, " "))
               : nullptr;
}

struct site site_read(const char *path)
{
    struct site site = {};
    const struct text file = file_read(path, 1 << 20);
    const int error = errno;
    struct stat status;
    if (!file.chars && (error != ENOENT || lstat(path, &status) == 0))
        site.mistake = format("%s: %s", path, strerror(error));
    if (file.chars && strlen(file.chars) < file.length)
        site.mistake = format("%s: a NUL byte; save the file as plain text, not UTF-16", path);
    char *rest = file.chars ? file.chars + byte_order_mark_length(file.chars) : nullptr;
    const char *line_end = rest && strchr(rest, '\n') ? "\n" : "\r";
    for (size_t number = 1; rest && !site.mistake; number++) {
        char *line = strsep(&rest, line_end);
        const char *problem = read_line(&site, strsep(&line, "\r"));
        site.mistake = problem ? format("%s, line %zu: %s", path, number, problem) : nullptr;
    }
    return site;
}

const char *site_path(void)
{
    char *prefix = duplicate(installation_find().program);
    for (int level = 0; level < 2 && prefix && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return format("%s/etc/pbspin.conf", prefix ? prefix : "");
}

static const char *without_server(const char *queue)
{
    return copy_of(queue, strcspn(queue, "@"));
}

const char *site_refusal(const struct site *site, const char *queue)
{
    if (site->mistake || site->mode == SITE_OFF)
        return site->mistake ? site->mistake : "the site's mode is off";
    bool listed = site->queues.count == 0;
    for (size_t i = 0; queue && i < site->queues.count; i++)
        listed |= strcasecmp(without_server(site->queues.at[i]), without_server(queue)) == 0;
    return listed ? nullptr : format("the queue '%s' is not among the site's", queue ? queue : "");
}

void site_log(const char *launcher, const char *action, const char *reason)
{
    const struct passwd *user = getpwuid(getuid());
    openlog("pbspin", LOG_PID, LOG_USER);
    syslog(
        LOG_INFO, "%s",
        printable(format("job=%s user=%s launcher=%s action=%s: %s", job_id() ? job_id() : "none",
                         user ? user->pw_name : format("%u", getuid()), launcher, action, reason)));
    closelog();
}
