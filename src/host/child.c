#include "host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/message.h"
#include "host/program.h"

/* The grace is between asking the children to end and killing them. */
constexpr int GRACE_MILLISECONDS = 1000;
constexpr size_t AT_ONCE = 256;
constexpr size_t MAX_OUTPUT_BYTES = 1 << 30;

struct running {
    struct child *child; /* null if this one is free */
    pid_t pid;
    int output; /* -1 once it is at its end */
};

uint64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_milliseconds(void)
{
    return clock_nanoseconds() / 1000000;
}

static struct running start(struct child *child, const sigset_t *mask)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct running){.output = -1};
    const pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, mask, nullptr);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        program_exec(child->command.at[0], (char **)child->command.at);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return (struct running){.output = -1};
    }
    setpgid(pid, pid);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    child->cut_short = false;
    return (struct running){child, pid, ends[0]};
}

/* Takes what the child has printed, sends it `signal` unless that is 0, and notes its end. */
static void attend(struct running *running, int signal)
{
    /* One read takes all that a pipe holds. */
    static char chunk[1 << 20];
    struct child *child = running->child;
    int status = 0;
    const bool ended = waitpid(running->pid, &status, WNOHANG) != 0;
    const ssize_t length = read(running->output, chunk, sizeof chunk);
    if (length > 0 && child->output.length < MAX_OUTPUT_BYTES)
        text_append(&child->output, chunk, (size_t)length);
    if (length == 0 || ended) {
        close(running->output);
        running->output = -1;
    }
    child->cut_short |= signal && !ended;
    if (child->cut_short && (ended || signal))
        kill(-running->pid, ended ? SIGKILL : signal);
    if (ended) {
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        running->child = nullptr;
    }
}

/* Sleeps until something happens. Returns a signal that asks pbspin to end, or 0. */
static int await(const struct running *running, size_t count, int signals, uint64_t deadline)
{
    struct pollfd watched[AT_ONCE + 1] = {{signals, POLLIN, 0}};
    for (size_t i = 0; i < count; i++)
        watched[i + 1] = (struct pollfd){running[i].child ? running[i].output : -1, POLLIN, 0};
    const uint64_t now = clock_milliseconds();
    poll(watched, count + 1, (int)(MAX(deadline, now) - now));
    int ending = 0;
    for (struct signalfd_siginfo got; read(signals, &got, sizeof got) > 0;)
        ending = got.ssi_signo == SIGCHLD ? ending : (int)got.ssi_signo;
    return ending;
}

static sigset_t signals_to_watch(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, endings[i]);
    }
    return signals;
}

/* Starts children in the free places, until `end`. Returns whether any child is running. */
static bool refill(struct running *running, struct child **next, const struct child *end,
                   const sigset_t *mask)
{
    bool busy = false;
    for (struct running *one = running; one < running + AT_ONCE; one++) {
        while (!one->child && *next < end)
            *one = start((*next)++, mask);
        busy |= one->child != nullptr;
    }
    return busy;
}

/* Returns the signal that has stopped it, or 0. */
static int run_all(struct child *next, struct child *end, const sigset_t *mask, int signals,
                   uint64_t deadline)
{
    struct running running[AT_ONCE] = {};
    const size_t width = MIN(AT_ONCE, (size_t)(end - next));
    int ending = 0;
    bool stopping = clock_milliseconds() >= deadline;
    while (refill(running, &next, stopping ? next : end, mask)) {
        int signal = await(running, width, signals, deadline);
        ending = signal ? signal : ending;
        if (signal || clock_milliseconds() >= deadline) {
            signal = stopping ? SIGKILL : ending ? ending : SIGTERM;
            stopping = true;
            deadline = clock_milliseconds() + GRACE_MILLISECONDS;
        }
        for (struct running *one = running; one < running + width; one++)
            if (one->child)
                attend(one, signal);
    }
    return ending;
}

int children_run(struct child *children, size_t count, uint64_t deadline)
{
    for (size_t i = 0; i < count; i++) {
        children[i] = (struct child){children[i].command, {}, EXIT_CANNOT_RUN, true};
        text_append(&children[i].output, "", 0);
    }
    /* An inherited SIG_IGN would throw the children's statuses away. */
    const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    const sigset_t watched = signals_to_watch();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &watched, &mask);
    const int signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    const int ending = run_all(children, children + count, &mask, signals, deadline);
    close(signals);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    return ending;
}
