#pragma once

#include <pthread.h>

#include "kstrace/base/error.h"

/* Starts a thread that takes no signals, which leaves them to the thread that runs Python. */
struct ks_error *ks_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/*
 * fork() waits until no other thread is between these two, so that the child finds the mutex free
 * and its data whole. Wait for no input, no condition and not for the GIL there.
 */
void ks_lock(pthread_mutex_t *mutex);
void ks_unlock(pthread_mutex_t *mutex);

static inline void ks_end_locked(pthread_mutex_t **mutex)
{
	ks_unlock(*mutex);
}

static inline void ks_end_locked_in_process(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds `mutex` to the end of the scope, with ks_lock(). */
#define KS_LOCKED(mutex)                                            \
	KS_CLEANUP(ks_end_locked) pthread_mutex_t *locked_ = mutex; \
	ks_lock(locked_)

/* For a mutex that a forked child never takes, such as those of a pass. fork() does not wait. */
#define KS_LOCKED_IN_PROCESS(mutex)                                            \
	KS_CLEANUP(ks_end_locked_in_process) pthread_mutex_t *locked_ = mutex; \
	pthread_mutex_lock(locked_)
