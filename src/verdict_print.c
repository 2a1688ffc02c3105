#include "dry_run.h"
#include "json.h"
#include "page.h"
#include "rehearsal.h"

/* All that makes two hosts alike. */
static const char *describe(const struct probed_host *host)
{
    if (host->rank_count == 0)
        return "no report";
    struct words places = {0};
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct probed_rank *rank = &host->ranks[i];
        const char *threads = rank->threads ? format(" (%s)", plural(rank->threads, "thread")) : "";
        words_add(&places, format("%s%s", rank->cpus, threads));
    }
    return format("cpuset %s; %s on %s", host->cpus ? host->cpus : "unknown",
                  plural(host->rank_count, "rank"), words_join(places, " | "));
}

struct text verdict_as_page(const struct verdict *verdict)
{
    struct findings likenesses = {0};
    size_t ranks = 0;
    for (size_t i = 0; i < verdict->host_count; i++) {
        findings_add(&likenesses, verdict->hosts[i].name, "", describe(&verdict->hosts[i]), NULL);
        ranks += verdict->hosts[i].rank_count;
    }
    struct text page = {0};
    for (size_t i = 0; i < likenesses.count; i++) {
        page_add_wrapped(&page, "", 0, fold_host_names(likenesses.at[i].hosts));
        page_add_wrapped(&page, "  ", 4, likenesses.at[i].message);
    }
    findings_add_to_page(&verdict->warnings, "Warning", &page);
    findings_add_to_page(&verdict->faults, "FAULT", &page);
    text_add(&page, "\n%s on %s: %s\n", plural(ranks, "rank"), plural(verdict->host_count, "host"),
             verdict->faults.count ? plural(verdict->faults.count, "fault") : "all is well");
    return page;
}

static const char *host_as_json(const struct probed_host *host)
{
    struct words ranks = {0};
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct probed_rank *rank = &host->ranks[i];
        words_add(&ranks,
                  JSON_OBJECT("rank", json_number(rank->number), //
                              "cpus", json_string(rank->cpus),   //
                              "threads", rank->threads ? json_number(rank->threads) : "null"));
    }
    return JSON_OBJECT("name", json_string(host->name), "cpus", json_string(host->cpus), "ranks",
                       json_array(ranks));
}

const char *verdict_as_json(const struct verdict *verdict, const struct launch *launch)
{
    struct words hosts = {0};
    for (size_t i = 0; i < verdict->host_count; i++)
        words_add(&hosts, host_as_json(&verdict->hosts[i]));
    struct words warnings = {0};
    for (size_t i = 0; i < verdict->warnings.count; i++) {
        const struct finding *warning = &verdict->warnings.at[i];
        words_add(&warnings, format("%s%s%s", fold_host_names(warning->hosts),
                                    warning->hosts.count ? ": " : "", warning->message));
    }
    return JSON_OBJECT("mpi", json_string(launch->launcher.mpi->name),  //
                       "route", json_string(route_name(launch->route)), //
                       "hosts", json_array(hosts),                      //
                       "faults", findings_as_json(&verdict->faults),    //
                       "warnings", json_strings(warnings));
}
