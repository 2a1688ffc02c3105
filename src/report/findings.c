#include "report/findings.h"

#include <ctype.h>

#include "base/arena.h"
#include "base/json.h"
#include "report/page.h"

void findings_add(struct findings *findings, const char *host, const char *kind,
                  const char *message, const char *remedy)
{
    size_t i = 0;
    while (i < findings->count && !equal(findings->at[i].message, message))
        i++;
    if (i == findings->count) {
        findings->at = arena_grow(findings->at, findings->count, sizeof *findings->at);
        findings->at[findings->count++] = (struct finding){kind, message, remedy, {0}};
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
    return equal(digits, format("%0*lu", (int)strlen(before), strtoul(before, NULL, 10) + 1));
}

const char *fold_host_names(struct words names)
{
    struct words groups = {0};
    for (size_t first = 0, end; first < names.count; first = end) {
        const struct numbered name = cut_name(names.at[first]);
        struct words runs = {0};
        const char *run_start = NULL;
        const char *previous = NULL;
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

void findings_add_to_page(const struct findings *findings, const char *label, struct text *page)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->at[i];
        text_add(page, "\n");
        page_add_wrapped(page, format("%-9s", label), 9, finding->message);
        if (finding->hosts.count > 0)
            page_add_wrapped(page, "  hosts  ", 9, fold_host_names(finding->hosts));
        if (finding->remedy)
            page_add_wrapped(page, "  remedy ", 9, finding->remedy);
    }
}

const char *findings_as_json(const struct findings *findings)
{
    struct words objects = {0};
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->at[i];
        words_add(&objects, JSON_OBJECT("kind", json_string(finding->kind),       //
                                        "hosts", json_strings(finding->hosts),    //
                                        "message", json_string(finding->message), //
                                        "remedy", json_string(finding->remedy)));
    }
    return json_array(objects);
}

void claims_add(struct claims *claims, hwloc_const_bitmap_t cores)
{
    claims->cores = arena_grow(claims->cores, claims->count, sizeof(hwloc_const_bitmap_t));
    claims->cores[claims->count++] = cores;
}

/* Bipartite matching: takes a free core, or one whose holder can move to another. */
static bool find_core(hwloc_const_bitmap_t cores, hwloc_const_bitmap_t *holders,
                      hwloc_bitmap_t tried)
{
    for (int moving = 0; moving <= 1; moving++) {
        for (int core = -1; (core = hwloc_bitmap_next(cores, core)) >= 0;) {
            if (hwloc_bitmap_isset(tried, (unsigned)core) || (holders[core] && !moving))
                continue;
            hwloc_bitmap_set(tried, (unsigned)core);
            if (!holders[core] || find_core(holders[core], holders, tried)) {
                holders[core] = cores;
                return true;
            }
        }
    }
    return false;
}

size_t claims_met(struct claims claims)
{
    hwloc_bitmap_t tried = set_new();
    for (size_t i = 0; i < claims.count; i++)
        hwloc_bitmap_or(tried, tried, claims.cores[i]);
    hwloc_const_bitmap_t *holders =
        arena_alloc((size_t)hwloc_bitmap_last(tried) + 1, sizeof(hwloc_const_bitmap_t));
    size_t met = 0;
    for (size_t i = 0; i < claims.count; i++) {
        hwloc_bitmap_zero(tried);
        met += find_core(claims.cores[i], holders, tried);
    }
    return met;
}
