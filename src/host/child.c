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

/* Between asking a child to end and killing it. */
enum { GRACE_MILLISECONDS = 1000 };

struct running {
    struct child *child; /* NULL if this one is free */
    pid_t pid;
    int output; /* -1 once it is at its end */
    uint64_t deadline;
};

uint64_t clock_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static struct running start(struct child *child, const sigset_t *mask, size_t milliseconds)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct running){.output = -1};
    const pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, mask, NULL);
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
    return (struct running){child, pid, ends[0], clock_milliseconds() + milliseconds};
}

/* One read takes all that a pipe holds. */
static void collect(struct running *running, size_t most, bool last)
{
    static char chunk[1 << 20];
    struct text *output = &running->child->output;
    const ssize_t length = running->output >= 0 ? read(running->output, chunk, sizeof chunk) : -1;
    if (length > 0)
        text_append(output, chunk, MIN((size_t)length, most - output->length));
    if (running->output >= 0 && (length == 0 || last)) {
        close(running->output);
        running->output = -1;
    }
}

static void stop(struct running *running, int signal)
{
    kill(-running->pid, running->child->cut_short ? SIGKILL : signal);
    running->child->cut_short = true;
    running->deadline = clock_milliseconds() + GRACE_MILLISECONDS;
}

static void attend(struct running *running, size_t most, int signal)
{
    int status = 0;
    const bool ended = waitpid(running->pid, &status, WNOHANG) != 0;
    collect(running, most, ended);
    if (ended) {
        if (running->child->cut_short)
            kill(-running->pid, SIGKILL);
        running->child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        running->child = NULL;
    } else if (signal || clock_milliseconds() >= running->deadline) {
        stop(running, signal ? signal : SIGTERM);
    }
}

/* Sleeps until something happens. Returns a signal that asks pbspin to end, or 0. */
static int await(const struct running *running, struct pollfd *watched, size_t count)
{
    uint64_t deadline = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        watched[i] = (struct pollfd){running[i].child ? running[i].output : -1, POLLIN, 0};
        deadline = running[i].child ? MIN(deadline, running[i].deadline) : deadline;
    }
    const uint64_t now = clock_milliseconds();
    poll(watched, count + 1, (int)(MAX(deadline, now) - now));
    int ending = 0;
    for (struct signalfd_siginfo got; read(watched[count].fd, &got, sizeof got) > 0;)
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
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, endings[i]);
    }
    return signals;
}

int children_run(struct child *children, size_t count, struct child_limits limits)
{
    for (size_t i = 0; i < count; i++) {
        children[i] = (struct child){children[i].command, {0}, EXIT_CANNOT_RUN, true};
        text_append(&children[i].output, "", 0);
    }
    /* An inherited SIG_IGN would throw the children's statuses away. */
    const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    const sigset_t signals = signals_to_watch();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &signals, &mask);

    const size_t width = MIN(limits.at_once, count);
    struct running *running = arena_alloc(width, sizeof *running);
    struct pollfd *watched = arena_alloc(width + 1, sizeof *watched);
    watched[width] = (struct pollfd){signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0};
    int ending = 0;
    for (size_t next = 0;;) {
        bool busy = false;
        for (size_t i = 0; i < width; i++) {
            while (!running[i].child && next < count && !ending)
                running[i] = start(&children[next++], &mask, limits.milliseconds);
            busy |= running[i].child != NULL;
        }
        if (!busy)
            break;
        const int signal = await(running, watched, width);
        ending = signal ? signal : ending;
        for (size_t i = 0; i < width; i++)
            if (running[i].child)
                attend(&running[i], limits.bytes, signal);
    }

    close(watched[width].fd);
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return ending;
}
