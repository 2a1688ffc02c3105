#include "report/check.h"

#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "host/program.h"
#include "host/wrapper.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "report/probe.h"

/* A shell is on every host, and can tell whether pbspin ($0) and its library ($1) are. */
static const char entry_script[] =
    "if [ -r \"$1\" ] && \"$0\" -V >/dev/null 2>&1; then shift; exec \"$0\" \"$@\"; fi; "
    "echo \"" REPORT_MARK "$(uname -n) unreachable .\"";

/* The word that is the program, behind an agent that the user wrote out. */
static char **program_word(const struct launch *launch, const struct segment *segment)
{
    const struct cmdline *line = &launch->launcher.line;
    if (line->unknown)
        die("--check cannot tell which word is the program, because of '%s'", line->unknown);
    char **word = segment->program;
    if (is_agent_command(word))
        for (word += 2; *word && **word == '-' && !equal(word[-1], "--");)
            word +=
                is_among(*word,
                         "-n -t -c --ranks --threads --cores-per-rank --cpus --exclude --mem") &&
                        word[1]
                    ? 2
                    : 1;
    if (!word || word >= segment->end)
        die("--check finds no program on the launcher's line");
    if (wrapper_named(*word))
        die("--check cannot tell which word is the program behind '%s'; leave that out", *word);
    return word;
}

static void add_words(struct words *command, struct words more)
{
    for (size_t i = 0; i < more.count; i++)
        words_add(command, more.at[i]);
}

static void add_probe(struct words *command, const struct launch *launch, const char *program,
                      bool with_agent)
{
    const struct installation installation = installation_find();
    const bool needs_library =
        changes_get(&launch->changes, AGENT_VARIABLE) && installation.library;
    const char *const entry[] = {"/bin/sh", "-c", entry_script, installation.program,
                                 needs_library ? installation.library : installation.program};
    add_words(command, (struct words){(const char **)entry, sizeof entry / sizeof *entry});

    const char *from = format("--from=%s", handoff_encode(&launch->handoff));
    if (with_agent)
        WORDS_ADD(command, "--rank", from, "--", installation.program);
    WORDS_ADD(command, "--probe", from, "--");
    words_add(command, program);
}

static bool redirects(const struct cmdline *line, const char *word)
{
    for (size_t i = 0; i < line->redirections.count; i++)
        if (line->redirections.at[i] == word)
            return true;
    return false;
}

static struct words rehearsed_command(const struct launch *launch, bool with_agent)
{
    const struct cmdline *line = &launch->launcher.line;
    struct words command = {0};
    char **word = launch->order.command;
    for (size_t i = 0; i < line->segment_count; i++) {
        char **program = program_word(launch, &line->segments[i]);
        /* The probes' reports must come here, and must not overwrite the job's output. */
        for (; word < program; word++)
            if (!redirects(line, *word))
                words_add(&command, *word);
        const bool elsewhere = line->directories.count && program == line->segments[i].program;
        const char *found = elsewhere ? cmdline_find_program(line, *program) : NULL;
        found = found ? file_real_path(found) : NULL;
        add_probe(&command, launch, found ? found : *program, with_agent);
        word = line->segments[i].end;
    }
    return command;
}

static struct judgement run(const struct launch *launch, bool with_hooks)
{
    const struct words command = rehearsed_command(launch, !with_hooks);
    changes_apply(&launch->changes);
    struct changes removals = {0};
    if (!with_hooks)
        hooks_remove(&removals);
    changes_apply(&removals);
    int status = 0;
    const char *output = program_output(command.at, &status);
    return judge_output(output, status);
}

static bool has_fault(const struct judgement *judgement, const char *kinds)
{
    for (size_t i = 0; i < judgement->faults.count; i++)
        if (is_among(judgement->faults.at[i].kind, kinds))
            return true;
    return false;
}

int check_launch(struct order order, const struct handoff *handoff, bool json)
{
    /* A rehearsal must get to the end, and hear everything. */
    struct handoff patient = *handoff;
    patient.settings.strict = false;
    patient.settings.voice = VOICE_TAGGED;
    const struct launch prepared = launch_prepare(order, &patient);
    const struct launch *launch = &prepared;
    const struct messages warnings = messages_pending();
    affinity_raise_locked_memory();
    if (!launch->launcher.file)
        die("--check cannot tell which word is the program, as %s is no launcher that pbspin "
            "knows; give it the mpirun line itself",
            launch->order.command[0]);

    /* A hook whose agent is missing stops the whole launch, so the first run does without. */
    const bool hooked = changes_get(&launch->changes, AGENT_VARIABLE) != NULL;
    struct judgement judgement = run(launch, !hooked);
    if (hooked && !has_fault(&judgement, "unreachable launch"))
        judgement = run(launch, true);

    for (size_t i = 0; i < warnings.count; i++) {
        const bool is_fault = warnings.at[i].kind == MESSAGE_UNPINNED;
        findings_add(is_fault ? &judgement.faults : &judgement.warnings, NULL,
                     is_fault ? "unpinned" : "warning", message_line(warnings.at[i]), NULL);
    }
    if (json)
        json_print(judgement_as_json(&judgement, launch));
    else
        print_output(judgement_as_page(&judgement));
    return judgement.faults.count ? EXIT_FAULT : EXIT_SUCCESS;
}
