/*
 * Rules 3 to 5. A run of cores is cut into cells at the finest border that every rank fits inside.
 * Ranks are seated in the cells, and each cell is then packed in the same way. Ranks that fit in no
 * cell straddle the cores that are left.
 */
#include "plan/pool.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"

/* Enough to try every seating of the few unequal ranks that real jobs have. */
enum { SEARCH_STEPS = 20000 };

struct board {
    const struct pool *pool;
    const size_t *widths;
    const size_t *gpus;
    size_t ranks_per_gpu;
    size_t *owners;                     /* by core */
    size_t *missing;                    /* by rank: cores still to be given */
    size_t *numa_ranks, *package_ranks; /* in the seating being made */
};

struct cell {
    size_t first, end;
    size_t free, ranks;
};

struct seating {
    struct cell *cells;
    size_t cell_count;
    const size_t *ranks; /* ascending */
    size_t rank_count;
    size_t *seats; /* for each of `ranks`, its cell or NOBODY */
    size_t unseated;
};

static size_t inside(const struct board *board, size_t core, enum border border)
{
    return board->pool->cores[core].inside[border];
}

static void cut_into_cells(const struct board *board, struct cell run, enum border finest,
                           struct seating *seating)
{
    seating->cells = arena_alloc(run.end - run.first, sizeof *seating->cells);
    for (size_t core = run.first; core < run.end; core++) {
        bool crossed = core == run.first;
        for (enum border border = BORDER_NUMA; border <= finest && !crossed; border++)
            crossed = inside(board, core, border) != inside(board, core - 1, border);
        if (crossed)
            seating->cells[seating->cell_count++].first = core;
        seating->cells[seating->cell_count - 1].end = core + 1;
        seating->cells[seating->cell_count - 1].free++;
        board->numa_ranks[inside(board, core, BORDER_NUMA)] = 0;
        board->package_ranks[inside(board, core, BORDER_PACKAGE)] = 0;
    }
}

/* How many ranks each GPU of a cell's node has, or NOBODY if the node wants no more. */
static size_t gpu_load(const struct board *board, const struct cell *cell, size_t ranks)
{
    const size_t gpus = board->gpus ? board->gpus[inside(board, cell->first, BORDER_NUMA)] : 0;
    return gpus && ranks / gpus < board->ranks_per_gpu ? ranks / gpus : NOBODY;
}

/* The cell with room where a rank has the least company, or NOBODY. */
static size_t quietest_cell(const struct board *board, const struct seating *seating, size_t width)
{
    size_t best = NOBODY;
    size_t best_costs[5];
    for (size_t i = 0; i < seating->cell_count; i++) {
        const struct cell *cell = &seating->cells[i];
        if (cell->free < width)
            continue;
        const size_t on_node = board->numa_ranks[inside(board, cell->first, BORDER_NUMA)];
        const size_t costs[COUNT_OF(best_costs)] = {
            gpu_load(board, cell, on_node),
            on_node,
            board->package_ranks[inside(board, cell->first, BORDER_PACKAGE)],
            cell->ranks,
            SIZE_MAX - cell->free,
        };
        size_t k = 0;
        while (best != NOBODY && k + 1 < COUNT_OF(costs) && costs[k] == best_costs[k])
            k++;
        if (best == NOBODY || costs[k] < best_costs[k]) {
            best = i;
            memcpy(best_costs, costs, sizeof costs);
        }
    }
    return best;
}

/* Takes `seats` as the seating, if every cell can hold its ranks. */
static void adopt_if_fitting(const struct board *board, struct seating *seating, size_t *seats)
{
    struct cell *cells = arena_alloc(seating->cell_count, sizeof *cells);
    for (size_t i = 0; i < seating->cell_count; i++) {
        const struct cell *old = &seating->cells[i];
        cells[i] = (struct cell){old->first, old->end, old->end - old->first, 0};
    }
    size_t unseated = 0;
    for (size_t i = 0; i < seating->rank_count; i++) {
        const size_t width = board->widths[seating->ranks[i]];
        if (seats[i] == NOBODY) {
            unseated++;
        } else if (cells[seats[i]].free >= width) {
            cells[seats[i]].free -= width;
            cells[seats[i]].ranks++;
        } else {
            return;
        }
    }
    seating->cells = cells;
    seating->seats = seats;
    seating->unseated = unseated;
}

/* A rank, as its index in a seating. Sorted lists of these have the widest first. */
struct guest {
    size_t index, width;
};

static int widest_first(const void *left, const void *right)
{
    const struct guest *a = left;
    const struct guest *b = right;
    return a->width != b->width ? (a->width < b->width ? 1 : -1) : (a->index > b->index ? 1 : -1);
}

struct search {
    const struct guest *end;
    size_t *free, cell_count;
    size_t *seats;
    size_t steps_left;
};

static bool seat_all_but(struct search *search, const struct guest *guest, size_t spared)
{
    if (guest == search->end)
        return true;
    for (size_t cell = 0; cell < search->cell_count && search->steps_left > 0; cell++) {
        if (search->free[cell] < guest->width)
            continue;
        search->steps_left--;
        search->seats[guest->index] = cell;
        search->free[cell] -= guest->width;
        const bool found = seat_all_but(search, guest + 1, spared);
        search->free[cell] += guest->width;
        if (found)
            return true;
    }
    search->seats[guest->index] = NOBODY;
    return spared > 0 && search->steps_left > 0 && seat_all_but(search, guest + 1, spared - 1);
}

/* Unequal ranks are bin packing: spreading them can leave out one that a tighter fit would seat. */
static void seat_more(const struct board *board, struct seating *seating,
                      const struct guest *guests)
{
    struct search search = {guests + seating->rank_count,
                            arena_alloc(seating->cell_count, sizeof *search.free),
                            seating->cell_count, NULL, SEARCH_STEPS};
    for (size_t i = 0; i < seating->cell_count; i++)
        search.free[i] = seating->cells[i].end - seating->cells[i].first;
    while (seating->unseated > 0) {
        search.seats = arena_alloc(seating->rank_count, sizeof *search.seats);
        if (!seat_all_but(&search, guests, seating->unseated - 1))
            break;
        adopt_if_fitting(board, seating, search.seats);
    }
}

/* Rule 5 for unequal ranks: as many in each cell as before, but consecutive ones. */
static void seat_in_order(const struct board *board, struct seating *seating)
{
    size_t *seats = arena_alloc(seating->rank_count, sizeof *seats);
    for (size_t cell = 0, next = 0; cell < seating->cell_count; cell++)
        for (size_t i = 0; i < seating->cells[cell].ranks; i++)
            seats[next++] = cell;
    adopt_if_fitting(board, seating, seats);
}

static struct seating seat(const struct board *board, struct cell run, const size_t *ranks,
                           enum border finest)
{
    struct seating seating = {.ranks = ranks,
                              .rank_count = run.ranks,
                              .seats = arena_alloc(run.ranks, sizeof *seating.seats)};
    cut_into_cells(board, run, finest, &seating);
    struct guest *guests = arena_alloc(run.ranks, sizeof *guests);
    for (size_t i = 0; i < run.ranks; i++)
        guests[i] = (struct guest){i, board->widths[ranks[i]]};
    qsort(guests, run.ranks, sizeof *guests, widest_first);

    for (const struct guest *guest = guests; guest < guests + run.ranks; guest++) {
        const size_t chosen = quietest_cell(board, &seating, guest->width);
        seating.seats[guest->index] = chosen;
        if (chosen == NOBODY) {
            seating.unseated++;
            continue;
        }
        struct cell *cell = &seating.cells[chosen];
        cell->free -= guest->width;
        cell->ranks++;
        board->numa_ranks[inside(board, cell->first, BORDER_NUMA)]++;
        board->package_ranks[inside(board, cell->first, BORDER_PACKAGE)]++;
    }
    if (guests[0].width != guests[run.ranks - 1].width) {
        seat_more(board, &seating, guests);
        if (seating.unseated == 0)
            seat_in_order(board, &seating);
    }
    return seating;
}

/* Gives a rank what it lacks from the free cores in `run`, of one package unless that is NOBODY. */
static void give(const struct board *board, size_t rank, struct cell run, size_t package)
{
    for (size_t core = run.first; core < run.end && board->missing[rank] > 0; core++) {
        if (board->owners[core] == NOBODY &&
            (package == NOBODY || inside(board, core, BORDER_PACKAGE) == package)) {
            board->owners[core] = rank;
            board->missing[rank]--;
        }
    }
}

/* The package with `width` free cores whose GPUs want ranks most, or else the first; or NOBODY. */
static size_t package_with_room(const struct board *board, const size_t *room, const size_t *gpus,
                                size_t width)
{
    size_t best = NOBODY;
    size_t best_load = NOBODY;
    for (size_t package = 0; package < board->pool->machine->package_count; package++) {
        const size_t load =
            gpus[package] ? board->package_ranks[package] * 1024 / gpus[package] : NOBODY;
        if (room[package] >= width && (best == NOBODY || load < best_load)) {
            best = package;
            best_load = load;
        }
    }
    return best;
}

/* The cell of a package on whose NUMA node GPUs want a rank most, or NULL. */
static const struct cell *cell_by_gpu(const struct board *board, const struct seating *seating,
                                      size_t package)
{
    const struct cell *best = NULL;
    size_t best_load = NOBODY;
    for (const struct cell *cell = seating->cells; cell < seating->cells + seating->cell_count;
         cell++) {
        const size_t load =
            gpu_load(board, cell, board->numa_ranks[inside(board, cell->first, BORDER_NUMA)]);
        if (inside(board, cell->first, BORDER_PACKAGE) == package && load < best_load &&
            board->owners[cell->end - 1] == NOBODY) {
            best = cell;
            best_load = load;
        }
    }
    return best;
}

/* Gives the ranks that fit in no cell the cores that are left, from one package if that can be. */
static void straddle(const struct board *board, struct cell run, const struct seating *seating,
                     bool across_numa)
{
    size_t *room = arena_alloc(board->pool->machine->package_count, sizeof *room);
    size_t *gpus = arena_alloc(board->pool->machine->package_count, sizeof *gpus);
    size_t spare = 0;
    for (size_t core = run.first; core < run.end; core++) {
        room[inside(board, core, BORDER_PACKAGE)] += board->owners[core] == NOBODY;
        spare += board->owners[core] == NOBODY;
    }
    for (size_t i = 0; i < seating->rank_count; i++)
        spare -= board->missing[seating->ranks[i]];
    memset(board->package_ranks, 0,
           board->pool->machine->package_count * sizeof *board->package_ranks);
    for (size_t i = 0; across_numa && board->gpus && i < seating->cell_count; i++) {
        const struct cell *cell = &seating->cells[i];
        const size_t numa = inside(board, cell->first, BORDER_NUMA);
        const size_t package = inside(board, cell->first, BORDER_PACKAGE);
        gpus[package] += board->gpus[numa];
        board->package_ranks[package] += board->numa_ranks[numa] = cell->ranks;
    }

    for (size_t i = 0; i < seating->rank_count; i++) {
        const size_t rank = seating->ranks[i];
        const size_t width = board->missing[rank];
        const size_t package = width ? package_with_room(board, room, gpus, width) : NOBODY;
        if (package == NOBODY)
            continue;
        /* With cores to spare, a rank can start at a GPU without cutting the others up. */
        const struct cell *start =
            gpus[package] && spare >= width / 2 ? cell_by_gpu(board, seating, package) : NULL;
        if (start) {
            give(board, rank, *start, package);
            board->numa_ranks[inside(board, start->first, BORDER_NUMA)]++;
        }
        give(board, rank, run, package);
        room[package] -= width;
        board->package_ranks[package]++;
        while (run.first < run.end && board->owners[run.first] != NOBODY)
            run.first++;
    }
    for (size_t i = 0; i < seating->rank_count; i++)
        give(board, seating->ranks[i], run, NOBODY);
}

/* Packs run.ranks ranks into a run that has no border coarser than `coarsest`. */
static void pack(const struct board *board, struct cell run, const size_t *ranks,
                 enum border coarsest)
{
    if (coarsest == BORDER_COUNT) {
        for (size_t i = 0; i < run.ranks; run.first += board->widths[ranks[i++]])
            give(board, ranks[i], run, NOBODY);
        return;
    }
    enum border border = BORDER_L3;
    struct seating seating = seat(board, run, ranks, border);
    while (seating.unseated > 0 && border > coarsest)
        seating = seat(board, run, ranks, --border);

    struct numbers *seated = arena_alloc(seating.cell_count, sizeof *seated);
    for (size_t i = 0; i < run.ranks; i++)
        if (seating.seats[i] != NOBODY)
            numbers_add(&seated[seating.seats[i]], ranks[i]);
    for (size_t cell = 0; cell < seating.cell_count; cell++)
        if (seated[cell].count > 0)
            pack(board, seating.cells[cell], seated[cell].at, border + 1);
    if (seating.unseated > 0)
        straddle(board, run, &seating, border == BORDER_NUMA);
}

/* Rule 5: ranks of one width swap domains so as to follow the order of the cores. */
static void renumber(const struct board *board, size_t ranks)
{
    size_t *new_number = arena_alloc(ranks, sizeof *new_number);
    bool *renumbered = arena_alloc(ranks, sizeof *renumbered);
    bool *used = arena_alloc(ranks + 1, sizeof *used);
    size_t first_unused = 0;
    for (size_t *owner = board->owners; owner < board->owners + board->pool->count; owner++) {
        if (*owner == NOBODY)
            continue;
        if (!renumbered[*owner]) {
            size_t rank = first_unused;
            while (used[rank] || board->widths[rank] != board->widths[*owner])
                rank++;
            new_number[*owner] = rank;
            renumbered[*owner] = used[rank] = true;
            while (used[first_unused])
                first_unused++;
        }
        *owner = new_number[*owner];
    }
}

size_t *divide_cores(const struct pool *pool, const struct request *request, const size_t *widths)
{
    size_t gpu_count = 0;
    for (size_t node = 0; request->gpus && node < pool->machine->numa_count; node++)
        gpu_count += request->gpus[node];
    const struct board board = {
        .pool = pool,
        .widths = widths,
        .gpus = gpu_count ? request->gpus : NULL,
        .ranks_per_gpu = gpu_count ? howmany(request->ranks, gpu_count) : 0,
        .owners = arena_alloc(pool->count, sizeof *board.owners),
        .missing = arena_alloc(request->ranks, sizeof *board.missing),
        .numa_ranks = arena_alloc(pool->machine->numa_count, sizeof *board.numa_ranks),
        .package_ranks = arena_alloc(pool->machine->package_count, sizeof *board.package_ranks),
    };
    for (size_t core = 0; core < pool->count; core++)
        board.owners[core] = NOBODY;
    size_t *ranks = arena_alloc(request->ranks, sizeof *ranks);
    for (size_t rank = 0; rank < request->ranks; rank++) {
        ranks[rank] = rank;
        board.missing[rank] = widths[rank];
    }
    pack(&board, (struct cell){.end = pool->count, .ranks = request->ranks}, ranks, BORDER_NUMA);
    renumber(&board, request->ranks);
    return board.owners;
}
