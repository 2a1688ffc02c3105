#include "host/parent.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/program.h"
#include "host/record.h"

/* Lets a signal that is blocked here have its own effect. */
static void submit_to(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static void pass_on(const siginfo_t *got, pid_t child)
{
    const int number = got->si_signo;
    const bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    /* The terminal sends these to the child too. */
    const bool from_terminal =
        got->si_code == SI_KERNEL &&
        (stops || number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    if (!from_terminal && got->si_pid != child)
        kill(child, number);
    if (stops)
        submit_to(number);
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
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        program_exec(file, argv);
    }

    /* A pipe's other end must see it when the program closes this one. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    int status = 0;
    for (siginfo_t got; waitpid(child, &status, WNOHANG) == 0;)
        if (sigwaitinfo(&all, &got) > 0)
            pass_on(&got, child);
    record_release_held();
    if (WIFSIGNALED(status)) {
        /* A core file of this process would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        submit_to(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}
