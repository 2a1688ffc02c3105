#include "host/parent.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/program.h"
#include "host/record.h"

struct notice {
    int signal;
    bool is_for_child; /* unless it has reached the child already */
};

static sigset_t set_of(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    return one;
}

/* Lets a signal that is blocked here have its own effect. */
static void submit_to(int number)
{
    const sigset_t one = set_of(number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    sigprocmask(SIG_BLOCK, &one, nullptr);
}

/*
 * Schedulers signal every process of a job, and launchers abort on a second SIGTERM. Only a third
 * process can tell such a signal from one for the parent alone, so this one does the passing on.
 */
[[noreturn]] static void be_witness(int socket, pid_t child)
{
    static const struct timespec lag = {.tv_nsec = 50 * 1000 * 1000};
    prctl(PR_SET_NAME, WITNESS_NAME);
    for (struct notice notice; read(socket, &notice, sizeof notice) > 0;) {
        const sigset_t one = set_of(notice.signal);
        if (sigtimedwait(&one, nullptr, &lag) < 0 && notice.is_for_child)
            kill(child, notice.signal);
    }
    _exit(0);
}

/* Returns a socket to the witness, or -1. It is an orphan, so the program stays the only child. */
static int start_witness(pid_t child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return -1;
    const pid_t between = fork();
    if (between == 0) {
        close(ends[0]);
        if (fork() == 0)
            be_witness(ends[1], child);
        _exit(0);
    }
    close(ends[1]);
    if (between > 0)
        waitpid(between, nullptr, 0);
    return ends[0];
}

static void pass_on(const siginfo_t *got, pid_t child, int witness)
{
    const int number = got->si_signo;
    const bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    /* The terminal sends these to the child too. */
    const bool from_terminal =
        got->si_code == SI_KERNEL &&
        (stops || number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    const struct notice notice = {number, !from_terminal && got->si_pid != child};
    /* The witness may be stopped, and stopping or continuing twice does no harm. */
    const bool witnessed =
        !stops && number != SIGCONT && send(witness, &notice, sizeof notice, MSG_NOSIGNAL) > 0;
    if (!witnessed && notice.is_for_child)
        kill(child, number);
    if (stops)
        submit_to(number);
}

/* Returns the child's status. */
static int attend(pid_t child, const sigset_t *signals)
{
    /* Short tasks are spared the cost of a witness. */
    static const struct timespec delay = {.tv_nsec = 50 * 1000 * 1000};
    int witness = -1;
    int status = 0;
    for (siginfo_t got; waitpid(child, &status, WNOHANG) == 0;) {
        const int number = sigtimedwait(signals, &got, witness < 0 ? &delay : nullptr);
        if (number < 0 && witness < 0)
            witness = start_witness(child);
        else if (number > 0 && number != SIGCHLD)
            pass_on(&got, child, witness);
    }
    return status;
}

void parent_run(const char *file, char **argv)
{
    sigset_t all;
    sigset_t inherited;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited);
    /* An inherited SIG_IGN would throw the child's status away. */
    const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        record_close_held();
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
            raise(SIGKILL);
    }
    /* At the user's limit on processes, the program has to hold the reservation itself. */
    if (child <= 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &inherited, nullptr);
        program_exec(file, argv);
    }

    /* A pipe's other end must see it when the program closes this one. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    const int status = attend(child, &all);
    record_release_held();
    if (WIFSIGNALED(status)) {
        /* A core file of this process would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        submit_to(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}
