#pragma once

#include <pthread.h>

#include "kstrace/base/error.h"

/* Starts a thread that takes no signals, which leaves them to the thread that runs Python. */
struct ks_error *ks_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

static inline void ks_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds `mutex` to the end of the scope. */
#define KS_LOCKED(mutex)                                        \
	KS_CLEANUP(ks_unlock) pthread_mutex_t *locked_ = mutex; \
	pthread_mutex_lock(locked_)
