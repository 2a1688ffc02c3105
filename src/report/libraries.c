/* Finds the hosts on which a program's libraries are other files than elsewhere. */
#include <sys/param.h>

#include "report/report.h"

enum { PROGRAM, NAME, PATH, STAMP, HOST, FIELDS };

/* The end of the run of lines, from `first`, that agree in all the fields before `field`. */
static size_t run_end(struct words lines, size_t first, size_t field)
{
    size_t length = 0;
    while (field-- > 0)
        length += strcspn(lines.at[first] + length, " ") + 1;
    size_t end = first;
    while (end < lines.count && strncmp(lines.at[end], lines.at[first], length) == 0)
        end++;
    return end;
}

/* The first line for the file that most hosts have. In a tie, the first host is right. */
static size_t usual_file(struct words lines, size_t first, size_t end)
{
    const char *here = percent_encode(host_name());
    size_t usual = first;
    size_t most_votes = 0;
    for (size_t i = first, next; i < end; i = next) {
        next = run_end(lines, i, HOST);
        size_t votes = 0;
        for (size_t k = i; k < next; k++)
            votes += equal(strrchr(lines.at[k], ' ') + 1, here) ? 3 : 2;
        usual = votes > most_votes ? i : usual;
        most_votes = MAX(votes, most_votes);
    }
    return usual;
}

void report_compare_libraries(struct report *report)
{
    struct words lines = {};
    for (size_t i = 0; i < report->hosts.count; i++) {
        const struct observed_host *host = &report->hosts.at[i];
        for (size_t k = 0; k < host->readiness.libraries.count; k++) {
            struct words fields = words_split(host->readiness.libraries.at[k], " ");
            words_add(&fields, percent_encode(host->name));
            if (fields.count == FIELDS)
                words_add(&lines, words_join(fields, " "));
        }
    }
    words_sort(lines);
    for (size_t first = 0, end; first < lines.count; first = end) {
        end = run_end(lines, first, PATH);
        const size_t usual = usual_file(lines, first, end);
        const char *usual_path = words_split(lines.at[usual], " ").at[PATH];
        for (size_t i = first, usual_end = run_end(lines, usual, HOST); i < end; i++) {
            if (i >= usual && i < usual_end)
                continue;
            const char **field = words_split(format("%s -", lines.at[i]), " ").at;
            const char *contrast = equal(field[PATH], usual_path) ? "a different file from that"
                                                                  : format("not %s as", usual_path);
            findings_add(&report->faults, percent_decode(field[HOST]), "library",
                         percent_decode(format("%s: %s is %s, %s on the other hosts",
                                               field[PROGRAM], field[NAME], field[PATH], contrast)),
                         "install the same release everywhere, or load the same modules");
        }
    }
}
