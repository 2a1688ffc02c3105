#include "report/findings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

void findings_add(struct findings *findings, const char *host, const char *kind,
                  const char *message, const char *remedy)
{
    size_t i = 0;
    while (i < findings->count && !equal(findings->at[i].message, message))
        i++;
    if (i == findings->count) {
        findings->at = arena_grow(findings->at, findings->count, sizeof *findings->at);
        findings->at[findings->count++] = (struct finding){kind, message, remedy, {}};
    }
    struct words *hosts = &findings->at[i].hosts;
    if (host && (hosts->count == 0 || !equal(hosts->at[hosts->count - 1], host)))
        words_add(hosts, host);
}

/* A host's name, cut around its last number before the domain. */
struct numbered {
    const char *head, *digits, *tail;
};

static struct numbered cut_name(const char *name)
{
    size_t end = strcspn(name, ".");
    while (end > 0 && !isdigit((unsigned char)name[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && isdigit((unsigned char)name[start - 1]))
        start--;
    return (struct numbered){copy_of(name, start), copy_of(name + start, end - start), name + end};
}

static bool follows(const char *digits, const char *before)
{
    return equal(digits, format("%0*lu", (int)strlen(before), strtoul(before, nullptr, 10) + 1));
}

const char *fold_host_names(struct words names)
{
    struct words groups = {};
    for (size_t first = 0, end; first < names.count; first = end) {
        const struct numbered name = cut_name(names.at[first]);
        struct words runs = {};
        const char *run_start = nullptr;
        const char *previous = nullptr;
        for (end = first; end < names.count && (end == first || *name.digits); end++) {
            const struct numbered next = cut_name(names.at[end]);
            if (!equal(next.head, name.head) || !equal(next.tail, name.tail))
                break;
            if (previous && follows(next.digits, previous)) {
                runs.at[runs.count - 1] = format("%s-%s", run_start, next.digits);
            } else {
                run_start = next.digits;
                words_add(&runs, run_start);
            }
            previous = next.digits;
        }
        words_add(&groups, end == first + 1
                               ? names.at[first]
                               : format("%s[%s]%s", name.head, words_join(runs, ","), name.tail));
    }
    return words_join(groups, ",");
}

bool findings_have(const struct findings *findings, const char *kind)
{
    for (size_t i = 0; i < findings->count; i++)
        if (equal(findings->at[i].kind, kind))
            return true;
    return false;
}
