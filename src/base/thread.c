#include "kstrace/base/thread.h"

#include <errno.h>
#include <signal.h>

/* A thread reads it while it holds any mutex of ks_lock(), and fork() writes it. */
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local unsigned held_count;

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

void ks_lock(pthread_mutex_t *mutex)
{
	if (!held_count++)
		pthread_rwlock_rdlock(&fork_gate);
	pthread_mutex_lock(mutex);
}

void ks_unlock(pthread_mutex_t *mutex)
{
	pthread_mutex_unlock(mutex);
	if (!--held_count)
		pthread_rwlock_unlock(&fork_gate);
}

/* Only kstrace itself forks under a mutex, for a child that needs no other. */
static void close_gate(void)
{
	if (!held_count)
		pthread_rwlock_wrlock(&fork_gate);
}

static void open_gate(void)
{
	if (!held_count)
		pthread_rwlock_unlock(&fork_gate);
}

/* The child's copy names a writer, and maybe waiting readers, that are not its threads. */
static void renew_gate(void)
{
	pthread_rwlock_init(&fork_gate, NULL);
}

__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(close_gate, open_gate, renew_gate);
}
