/* Judges the answers of 1,000 hosts, each with 256 unbound, busy ranks. */
#include "base/arena.h"
#include "report/report.h"

constexpr size_t HOSTS = 1000;
constexpr size_t RANKS = 256;

int main(int argc, char **argv)
{
    struct report report = {.kind = REPORT_VERIFY,
                            .hosts = {arena_alloc(HOSTS, sizeof *report.hosts.at), HOSTS}};
    for (size_t host = 0; host < HOSTS; host++) {
        struct text answer = {};
        for (size_t rank = host * RANKS; rank < (host + 1) * RANKS; rank++)
            text_add(&answer,
                     REPORT_MARK
                     "n%zu rank %zu "
                     "program=app@pid=%zu@ran=990@mask=0-255/0-127@busy=%zu.0-255/0-127 ;\n",
                     host, rank, rank + 1000, rank + 1000);
        text_add(&answer, REPORT_MARK "n%zu host 0 source=cpuset@held=0-255/0-127 ;\n", host);
        report.hosts.at[host] = *observed_read(answer, &(struct words){}).at;
    }
    report_judge(&report);
    report_print(&report, argc > 1 && equal(argv[1], "--json"), false);
    return findings_have(&report.faults, "unpinned") ? EXIT_SUCCESS : EXIT_FAILURE;
}
