#include "kstrace/base/thread.h"

#include <errno.h>
#include <signal.h>

struct ks_error *ks_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all;
	sigset_t before;
	int failure;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = failure;
	return failure ? ks_error_system("cannot start a thread") : NULL;
}
