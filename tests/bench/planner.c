/* Prints the planner's worst time over many requests, on each machine that it is given. */
#include <stdio.h>

#include "base/arena.h"
#include "host/child.h"
#include "plan/plan.h"

static void time_machine(const char *description)
{
    const struct machine *machine = machine_load(description, false);
    uint64_t worst = 0;
    const char *request_at_worst = "";
    for (size_t ranks = 2; ranks <= 2 * machine->core_count; ranks += ranks / 2) {
        size_t *unequal = arena_alloc(ranks, sizeof *unequal);
        for (size_t rank = 0; rank < ranks; rank++)
            unequal[rank] = 1 + rank * 7 % (2 * machine->core_count / ranks);
        const struct request requests[] = {
            {.ranks = ranks}, {.ranks = ranks, .threads = 3}, {.ranks = ranks, .widths = unequal}};
        for (size_t k = 0; k < COUNT_OF(requests); k++) {
            const uint64_t start = clock_milliseconds();
            plan_make(machine, machine->cpus, &requests[k]);
            const uint64_t time = clock_milliseconds() - start;
            if (time > worst)
                request_at_worst =
                    format("%zu %s ranks", ranks, requests[k].widths ? "unequal" : "equal");
            worst = time > worst ? time : worst;
        }
    }
    printf("%10ju ms  %s on %s\n", (uintmax_t)worst, request_at_worst, description);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        time_machine(argv[i]);
    return 0;
}
