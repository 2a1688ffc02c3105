/*
 * Rules 3 to 5. A run of cores is cut into cells at the finest border that every rank fits inside.
 * Ranks are seated in the cells, and each cell is then packed in the same way. Ranks that fit in no
 * cell straddle the cores that are left. With GPUs, the ranks are first drawn to their NUMA nodes.
 */
#include "plan/pool.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"

/* Enough to try every seating of the few unequal ranks that real jobs have. */
constexpr size_t SEARCH_STEPS = 20000;

struct board {
    const struct pool *pool;
    const size_t *widths;
    size_t *wanted;                     /* by NUMA node: the ranks that its GPUs want seated */
    size_t *owners;                     /* by core */
    size_t *missing;                    /* by rank: cores still to be given */
    size_t *numa_ranks, *package_ranks; /* in the seating being made */
};

struct cell {
    size_t first, end;
    size_t size, free, ranks;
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
    seating->cell_count = 0;
    for (size_t core = run.first; core < run.end; core++) {
        bool crossed = core == run.first;
        for (enum border border = BORDER_NUMA; border <= finest && !crossed; border++)
            crossed = inside(board, core, border) != inside(board, core - 1, border);
        if (crossed)
            seating->cells[seating->cell_count++].first = core;
        struct cell *cell = &seating->cells[seating->cell_count - 1];
        cell->end = core + 1;
        cell->free = cell->size += board->owners[core] == NOBODY;
        board->numa_ranks[inside(board, core, BORDER_NUMA)] = 0;
        board->package_ranks[inside(board, core, BORDER_PACKAGE)] = 0;
    }
}

/* Compares two lists of costs, which have the weightiest first. */
static bool is_cheaper(const size_t *costs, const size_t *others, size_t count)
{
    size_t k = 0;
    while (k + 1 < count && costs[k] == others[k])
        k++;
    return costs[k] < others[k];
}

/* The cell with room where a rank has the least company, or NOBODY. GPUs' wants come first. */
static size_t quietest_cell(const struct board *board, const struct seating *seating, size_t width)
{
    size_t best = NOBODY;
    size_t best_costs[5] = {SIZE_MAX};
    bool any_wanted = false;
    for (size_t i = 0; i < seating->cell_count; i++) {
        const struct cell *cell = &seating->cells[i];
        const size_t numa = inside(board, cell->first, BORDER_NUMA);
        const bool wanted = board->numa_ranks[numa] < board->wanted[numa];
        const size_t costs[COUNT_OF(best_costs)] = {
            !wanted,
            board->numa_ranks[numa],
            board->package_ranks[inside(board, cell->first, BORDER_PACKAGE)],
            cell->ranks,
            SIZE_MAX - cell->free,
        };
        any_wanted |= wanted;
        if (cell->free >= width && is_cheaper(costs, best_costs, COUNT_OF(costs))) {
            best = i;
            memcpy(best_costs, costs, sizeof costs);
        }
    }
    return any_wanted && best_costs[0] ? NOBODY : best;
}

/* Takes `seats` as the seating, if every cell can hold its ranks. */
static void adopt_if_fitting(const struct board *board, struct seating *seating, size_t *seats)
{
    struct cell *cells = arena_alloc(seating->cell_count, sizeof *cells);
    for (size_t i = 0; i < seating->cell_count; i++) {
        const struct cell *old = &seating->cells[i];
        cells[i] = (struct cell){old->first, old->end, old->size, old->size, 0};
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
                            seating->cell_count, nullptr, SEARCH_STEPS};
    for (size_t i = 0; i < seating->cell_count; i++)
        search.free[i] = seating->cells[i].size;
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

/* Gives a rank what it lacks from the free cores of a cell. */
static void give(const struct board *board, size_t rank, struct cell *cell)
{
    for (size_t core = cell->first; core < cell->end && board->missing[rank] > 0; core++) {
        if (board->owners[core] == NOBODY) {
            board->owners[core] = rank;
            board->missing[rank]--;
            cell->free--;
        }
    }
}

/*
 * Gives a rank the rest of its cores from as few cells as it can: the tightest that has them all,
 * or else the roomiest and then more. It keeps to `package`, or finds one, if that has the room.
 */
static void straddle(const struct board *board, const struct seating *seating, size_t rank,
                     size_t package)
{
    size_t *room = board->package_ranks;
    memset(room, 0, board->pool->machine->package_count * sizeof *room);
    for (size_t i = 0; board->missing[rank] > 0 && i < seating->cell_count; i++)
        room[inside(board, seating->cells[i].first, BORDER_PACKAGE)] += seating->cells[i].free;
    const size_t lacking = board->missing[rank];
    while (board->missing[rank] > 0) {
        struct cell *best = seating->cells;
        size_t best_costs[4] = {SIZE_MAX};
        for (struct cell *cell = best; cell < seating->cells + seating->cell_count; cell++) {
            const size_t own = inside(board, cell->first, BORDER_PACKAGE);
            const bool suffices = cell->free >= board->missing[rank];
            const size_t costs[] = {room[own] < lacking, own != package, !suffices,
                                    suffices ? cell->free : SIZE_MAX - cell->free};
            if (cell->free > 0 && is_cheaper(costs, best_costs, COUNT_OF(costs))) {
                best = cell;
                memcpy(best_costs, costs, sizeof costs);
            }
        }
        package = inside(board, best->first, BORDER_PACKAGE);
        give(board, rank, best);
    }
}

/* Packs run.ranks ranks into a run that has no border coarser than `coarsest`. */
static void pack(const struct board *board, struct cell run, const size_t *ranks,
                 enum border coarsest)
{
    if (coarsest == BORDER_COUNT) {
        for (size_t i = 0; i < run.ranks; run.first += board->widths[ranks[i++]])
            give(board, ranks[i], &run);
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
    for (size_t i = 0; i < run.ranks; i++)
        if (seating.seats[i] == NOBODY)
            straddle(board, &seating, ranks[i], NOBODY);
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

/* Counts in `nodes` the ranks that their GPUs want. No GPU gets two ranks more than another. */
static void draw_to_gpus(const struct board *board, const struct request *request,
                         const struct seating *nodes, size_t width)
{
    size_t gpu_count = 0;
    for (size_t numa = 0; request->gpus && numa < board->pool->machine->numa_count; numa++)
        gpu_count += request->gpus[numa];
    for (size_t rank = 0; gpu_count > 0 && rank < request->ranks; rank++) {
        struct cell *best = nullptr;
        size_t best_costs[3] = {howmany(request->ranks, gpu_count)};
        for (struct cell *node = nodes->cells; node < nodes->cells + nodes->cell_count; node++) {
            const size_t gpus = request->gpus[inside(board, node->first, BORDER_NUMA)];
            const size_t costs[] = {
                gpus ? node->ranks / gpus : SIZE_MAX, (node->ranks + 1) * width > node->size,
                board->package_ranks[inside(board, node->first, BORDER_PACKAGE)]};
            if (node->ranks < node->size && is_cheaper(costs, best_costs, COUNT_OF(costs))) {
                best = node;
                memcpy(best_costs, costs, sizeof costs);
            }
        }
        if (!best)
            return;
        best->ranks++;
        board->package_ranks[inside(board, best->first, BORDER_PACKAGE)]++;
    }
}

/*
 * Where a node can't seat all the ranks that its GPUs want, some of them divide its last cores and
 * straddle from there. They are taken from the end of the `ranks`. Returns how many ranks are left.
 */
static size_t anchor_at_gpus(const struct board *board, const struct seating *nodes, size_t ranks,
                             size_t width, size_t *packages)
{
    for (const struct cell *node = nodes->cells; node < nodes->cells + nodes->cell_count; node++) {
        const size_t seated = width == 1 || node->ranks * width <= node->size
                                  ? node->ranks
                                  : (node->size - node->ranks) / (width - 1);
        board->wanted[inside(board, node->first, BORDER_NUMA)] = seated;
        struct cell part = {.end = node->first + seated * width};
        for (size_t left = node->ranks - seated; left > 0; left--) {
            part.first = part.end;
            part.end += (node->end - part.first) / left;
            packages[--ranks] = inside(board, part.first, BORDER_PACKAGE);
            give(board, ranks, &part);
        }
    }
    return ranks;
}

size_t *divide_cores(const struct pool *pool, const struct request *request, const size_t *widths)
{
    const struct board board = {
        .pool = pool,
        .widths = widths,
        .wanted = arena_alloc(pool->machine->numa_count, sizeof *board.wanted),
        .owners = arena_alloc(pool->count, sizeof *board.owners),
        .missing = arena_alloc(request->ranks, sizeof *board.missing),
        .numa_ranks = arena_alloc(pool->machine->numa_count, sizeof *board.numa_ranks),
        .package_ranks = arena_alloc(pool->machine->package_count, sizeof *board.package_ranks),
    };
    for (size_t core = 0; core < pool->count; core++)
        board.owners[core] = NOBODY;
    size_t widest = 1;
    for (size_t rank = 0; rank < request->ranks; rank++) {
        board.missing[rank] = widths[rank];
        widest = MAX(widest, widths[rank]);
    }

    struct cell all = {.end = pool->count};
    struct seating nodes = {};
    cut_into_cells(&board, all, BORDER_NUMA, &nodes);
    draw_to_gpus(&board, request, &nodes, widest);
    size_t *packages = arena_alloc(request->ranks, sizeof *packages);
    const size_t unanchored = anchor_at_gpus(&board, &nodes, request->ranks, widest, packages);

    /* A rank that no node could hold goes first, or the others would break the nodes up for it. */
    cut_into_cells(&board, all, BORDER_NUMA, &nodes);
    size_t largest = 0;
    for (size_t i = 0; i < nodes.cell_count; i++)
        largest = MAX(largest, nodes.cells[i].size);
    struct numbers ranks = {};
    for (size_t rank = 0; rank < unanchored; rank++)
        if (widths[rank] > largest)
            straddle(&board, &nodes, rank, NOBODY);
        else
            numbers_add(&ranks, rank);
    all.ranks = ranks.count;
    if (ranks.count > 0)
        pack(&board, all, ranks.at, BORDER_NUMA);

    cut_into_cells(&board, all, BORDER_NUMA, &nodes);
    for (size_t rank = request->ranks; rank-- > unanchored;)
        straddle(&board, &nodes, rank, packages[rank]);
    renumber(&board, request->ranks);
    return board.owners;
}
