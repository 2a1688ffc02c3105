/* The page of --check and --verify. */
#include "report/report.h"

#include <sys/param.h>

#include "base/arena.h"
#include "report/page.h"

const char *route_name(enum route route)
{
    static const char *const names[] = {
        [ROUTE_NONE] = "none",
        [ROUTE_VARIABLES] = "variables",
        [ROUTE_AGENT] = "agent",
    };
    return names[route];
}

const char *taken_cpus(const struct report *report)
{
    hwloc_const_bitmap_t taken = report->outcome->placement.taken.cpus;
    return taken ? set_format(set_common(taken, report->launch->resources.cpus)) : "";
}

bool ranks_are_guessed(const struct report *report)
{
    const struct rank_map *map = &report->launch->map;
    return report->outcome->decision.action != ACTION_PLACE &&
           (map->certainty == COUNT_GUESSED || map->ranks == 0);
}

struct usage usage_of(const struct observed_host *hosts, size_t count)
{
    struct usage usage = {};
    for (const struct observed_host *host = hosts; host < hosts + count; host++) {
        usage.cores += host->held ? set_size(host->held->cores) : 0;
        for (size_t i = 0; i < host->rank_count; i++) {
            usage.ran += host->ranks[i].ran;
            usage.waited += host->ranks[i].waited;
        }
    }
    return usage;
}

static bool look_alike(const struct observed_rank *a, const struct observed_rank *b)
{
    return equal(a->mask->list, b->mask->list) && a->threads == b->threads &&
           equal(a->nics, b->nics) &&
           (a->busy_count == b->busy_count || a->busy_count + b->busy_count == 1);
}

/* All that makes two hosts alike. */
static const char *describe(const struct observed_host *host)
{
    if (host->rank_count == 0)
        return host->silence || host->lacks_pbspin ? "no answer" : "no rank";
    struct text text = {};
    text_add(&text, "cpuset %s; %s on ", host->held ? host->held->list : "unknown",
             plural(host->rank_count, "rank"));
    for (size_t first = 0, end = 0; first < host->rank_count; first = end) {
        const struct observed_rank *rank = &host->ranks[first];
        while (end < host->rank_count && look_alike(rank, &host->ranks[end]))
            end++;
        text_add(&text, "%s%s", first ? " | " : "", rank->mask->list);
        if (rank->threads)
            text_add(&text, " (%s)", plural(rank->threads, "thread"));
        if (rank->busy_count > 1)
            text_add(&text, " (%u busy threads)", rank->busy_count);
        if (rank->nics)
            text_add(&text, " with %s", rank->nics);
        if (end - first > 1)
            text_add(&text, " x%zu", end - first);
    }
    return text.chars;
}

static void add_folded_hosts(struct text *page, struct observed_hosts hosts)
{
    struct findings alike = {};
    for (size_t i = 0; i < hosts.count; i++)
        findings_add(&alike, hosts.at[i].name, "", describe(&hosts.at[i]), nullptr);
    for (size_t i = 0; i < alike.count; i++) {
        page_add_wrapped(page, "", 0, fold_host_names(alike.at[i].hosts));
        page_add_wrapped(page, "  ", 4, alike.at[i].message);
    }
}

static const char *label_of(const struct observed_rank *rank)
{
    return rank->number == UNKNOWN_RANK ? "t" : format("%zu", rank->number);
}

static void add_drawn_host(struct text *page, const struct report *report)
{
    const struct observed_host *host = report->hosts.at;
    page_add_wrapped(page, "Host   ", 7, host->name);
    page_add_wrapped(page, "Job    ", 7, report->job ? report->job : "none");
    page_add_wrapped(page, "CPUs   ", 7, format("%s, from %s", host->held->list, host->source));

    struct words cells = words_split("rank,process,program,busy threads,CPUs", ",");
    const size_t width = cells.count;
    struct pictured_rank *pictured = arena_alloc(host->rank_count, sizeof *pictured);
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct observed_rank *rank = &host->ranks[i];
        pictured[i] = (struct pictured_rank){label_of(rank), rank->mask->cpus};
        WORDS_ADD(&cells, pictured[i].label, format("%d", rank->pid), printable(rank->program),
                  format("%u", rank->busy_count),
                  rank_has_moved(rank) ? format("%s, not %s", rank->mask->list, rank->planned->list)
                                       : rank->mask->list);
    }
    page_add_ranks(page, cells, width, report->machine, host->held->cpus, pictured);
}

static void add_busy_threads(struct text *page, const struct observed_host *host)
{
    const char *heading = format("\nBusy threads on %s\n", printable(host->name));
    for (const struct observed_rank *rank = host->ranks; rank < host->ranks + host->rank_count;
         rank++) {
        for (size_t i = 0; i < rank->busy_count; i++) {
            text_add(page, "%s  rank %s, process %d, thread %d: CPUs %s\n", heading, label_of(rank),
                     rank->pid, rank->busy[i].id, rank->busy[i].mask->list);
            heading = "";
        }
    }
}

static void add_findings(struct text *page, const struct findings *findings, const char *label)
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

struct text report_as_page(const struct report *report, bool verbose)
{
    struct text page = {};
    const struct usage usage = usage_of(report->hosts.at, report->hosts.count);
    if (report->kind == REPORT_VERIFY)
        text_add(&page,
                 "The job uses %.1f of %s; its threads wait for a CPU %zu%% of the time.\n\n",
                 (double)usage.ran / WHOLE_TIME, plural(usage.cores, "core"),
                 100 * usage.waited / MAX(usage.ran + usage.waited, 1));
    if (report->machine)
        add_drawn_host(&page, report);
    else
        add_folded_hosts(&page, report->hosts);
    size_t ranks = 0;
    for (size_t i = 0; i < report->hosts.count; i++) {
        ranks += report->hosts.at[i].rank_count;
        if (verbose)
            add_busy_threads(&page, &report->hosts.at[i]);
    }
    add_findings(&page, &report->warnings, "Warning");
    add_findings(&page, &report->faults, "FAULT");

    const bool saw_all = !findings_have(&report->warnings, "left-out") &&
                         !findings_have(&report->warnings, "asleep") &&
                         !findings_have(&report->warnings, "unreadable");
    text_add(&page, "\n%s%s: %s\n", plural(ranks, "rank"),
             report->machine ? "" : format(" on %s", plural(report->hosts.count, "host")),
             report->faults.count ? plural(report->faults.count, "fault")
             : saw_all            ? "all is well"
                                  : "nothing wrong in what could be seen");
    return page;
}

int report_print(const struct report *report, bool json, bool verbose)
{
    print_output(json ? report_as_json(report) : report_as_page(report, verbose));
    return report->faults.count ? EXIT_FAULT : EXIT_SUCCESS;
}
