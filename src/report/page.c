#include "report/page.h"

#include <sys/param.h>

#include "base/arena.h"

/* After the last space or comma that fits, unless that wastes half the line. */
static size_t line_length(const char *text, size_t room)
{
    if (strnlen(text, room + 1) <= room)
        return strlen(text);
    for (size_t length = room; length > room / 2; length--)
        if (text[length] == ' ' || strchr(",:", text[length - 1]))
            return length;
    while (room > 1 && utf8_length(text + room) == 0)
        room--;
    return room;
}

void page_add_wrapped(struct text *page, const char *lead, size_t indent, const char *body)
{
    body = printable(body);
    do {
        const size_t length = line_length(body, PAGE_WIDTH - MIN(strlen(lead), PAGE_WIDTH - 8));
        text_add(page, "%s%.*s\n", lead, (int)length, body);
        body += length + strspn(body + length, " ");
        lead = format("%*s", (int)indent, "");
    } while (*body);
}

/* Long tables run in several columns. */
static void add_table(struct text *page, struct words cells, size_t width)
{
    constexpr size_t GAP = 4;
    constexpr size_t SHORT_TABLE = 16;
    size_t *sizes = arena_alloc(width, sizeof *sizes);
    for (size_t i = 0; i < cells.count; i++)
        sizes[i % width] = MAX(sizes[i % width], strlen(cells.at[i]));

    /* The last cell is the one that may have to wrap; the others lead up to it. */
    const size_t rows = cells.count / width;
    struct words leads = {};
    for (size_t row = 0; row < rows; row++) {
        struct text lead = {};
        for (size_t i = 0; i + 1 < width; i++)
            text_add(&lead, "%*s  ", (int)sizes[i], cells.at[row * width + i]);
        words_add(&leads, lead.chars);
    }
    const size_t indent = leads.count ? strlen(leads.at[0]) : 0;
    const size_t fitting = (PAGE_WIDTH + GAP) / (indent + sizes[width - 1] + GAP);
    const size_t columns = rows - 1 > SHORT_TABLE ? MAX(fitting, 1) : 1;
    const size_t height = howmany(rows - 1, columns);

    for (size_t line = 0; line <= height && line < leads.count; line++) {
        struct text lead = {};
        const char *last = nullptr;
        for (size_t column = 0; column * height + MAX(line, 1) < rows && column < columns;
             column++) {
            const size_t row = line ? column * height + line : 0;
            if (last)
                text_add(&lead, "%-*s", (int)(sizes[width - 1] + GAP), last);
            text_add(&lead, "%s", leads.at[row]);
            last = cells.at[row * width + width - 1];
        }
        if (last)
            page_add_wrapped(page, lead.chars, indent, last);
    }
}

static const char **marks_of_cpus(const struct machine *machine, const struct pictured_rank *ranks,
                                  size_t count)
{
    const size_t limit = (size_t)hwloc_bitmap_last(machine->cpus) + 1;
    const char **cpu_marks = arena_alloc(limit, sizeof *cpu_marks);
    for (size_t i = 0; i < count; i++) {
        const char *label = ranks[i].label;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(ranks[i].cpus, cpu)) >= 0;)
            if ((size_t)cpu < limit)
                cpu_marks[cpu] = cpu_marks[cpu] ? "+" : label;
    }
    return cpu_marks;
}

static const char **core_marks(const struct machine *machine, hwloc_const_bitmap_t held,
                               const struct pictured_rank *ranks, size_t count)
{
    const char **cpu_marks = marks_of_cpus(machine, ranks, count);
    const char **marks = arena_alloc(machine->core_count, sizeof *marks);
    for (size_t i = 0; i < machine->core_count; i++) {
        hwloc_const_bitmap_t cpus = machine->cores[i].cpus;
        const char *mark = nullptr;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;)
            if (cpu_marks[cpu])
                mark = mark && mark != cpu_marks[cpu] ? "+" : cpu_marks[cpu];
        const bool is_held = hwloc_bitmap_intersects(cpus, held);
        marks[i] = mark ? (is_held ? mark : "!") : (is_held ? "." : "x");
    }
    return marks;
}

static size_t gpus_beside(const struct machine *machine, size_t numa)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->devices.count && machine->devices.at[i].kind < GPU_KINDS; i++)
        count += hwloc_bitmap_isset(machine->numa[numa].cpus,
                                    (unsigned)hwloc_bitmap_first(machine->devices.at[i].cpus)) != 0;
    return count;
}

static const char *row_heading(const struct machine *machine, const size_t *inside)
{
    const int numa = hwloc_bitmap_first(machine->numa[inside[BORDER_NUMA]].mems);
    const size_t gpus = gpus_beside(machine, inside[BORDER_NUMA]);
    return format("socket %-2zu NUMA %-2s %s", inside[BORDER_PACKAGE],
                  numa < 0 ? "-" : format("%d", numa), gpus ? plural(gpus, "GPU") : "");
}

static void add_legend(struct text *page, const char *drawn)
{
    static const char *const meanings[] = {
        "t a task or program",
        "+ several ranks",
        ". an idle core",
        "x a core that isn't the job's",
        "! a rank on a core that isn't the job's",
        "| the border between two L3 caches",
    };
    struct words used = {};
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strchr(drawn, *meanings[i]))
            words_add(&used, format("\"%c\" is%s", *meanings[i], meanings[i] + 1));
    page_add_wrapped(page, "", 0,
                     format("Each core shows the number of its rank%s%s.", used.count ? "; " : "",
                            words_join(used, ", ")));
}

static void add_picture(struct text *page, const struct machine *machine, hwloc_const_bitmap_t held,
                        const struct pictured_rank *ranks, size_t count)
{
    const int lead = machine->devices.count && machine->devices.at->kind < GPU_KINDS ? 26 : 18;
    const char **marks = core_marks(machine, held, ranks, count);
    size_t size = 1;
    for (size_t i = 0; i < machine->core_count; i++)
        size = MAX(size, strlen(marks[i]));

    struct text drawn = {};
    for (size_t i = 0, line = 0; i < machine->core_count; i++) {
        const size_t *inside = machine->cores[i].inside;
        const size_t *before = machine->cores[i ? i - 1 : 0].inside;
        const bool new_row = i == 0 || inside[BORDER_NUMA] != before[BORDER_NUMA] ||
                             inside[BORDER_PACKAGE] != before[BORDER_PACKAGE];
        if (!new_row && inside[BORDER_L3] != before[BORDER_L3]) {
            text_add(page, " |");
            text_add(&drawn, "|");
        }
        if (new_row || page->length - line + size + strlen("  |") > PAGE_WIDTH) {
            text_add(page, "\n");
            line = page->length;
            text_add(page, "%-*s", lead, new_row ? row_heading(machine, inside) : "");
        }
        text_add(page, " %*s", (int)size, marks[i]);
        text_add(&drawn, "%s", marks[i]);
    }
    text_add(page, "\n");
    add_legend(page, drawn.chars ? drawn.chars : "");
}

void page_add_ranks(struct text *page, struct words cells, size_t width,
                    const struct machine *machine, hwloc_const_bitmap_t held,
                    const struct pictured_rank *ranks)
{
    const size_t count = cells.count / width - 1;
    if (count > 0) {
        text_add(page, "\n");
        add_table(page, cells, width);
    }
    add_picture(page, machine, held, ranks, count);
}
