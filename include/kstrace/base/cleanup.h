/* Resources that are released when their variable leaves its scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define KS_CLEANUP(function) __attribute__((cleanup(function)))
#define KS_AUTOFREE KS_CLEANUP(ks_free_pointer)
#define KS_AUTOCLOSE KS_CLEANUP(ks_close_descriptor)

/* Declares NAME_cleanup, which calls NAME_destroy on a `struct NAME *` variable, for KS_AUTO. */
#define KS_DEFINE_AUTO(name)                                     \
	static inline void name##_cleanup(struct name **pointer) \
	{                                                        \
		if (*pointer)                                    \
			name##_destroy(*pointer);                \
	}
#define KS_AUTO(name) KS_CLEANUP(name##_cleanup) struct name

/* Takes a pointer out of its variable, so that the scope no longer frees it. */
#define KS_STEAL(variable)                                 \
	({                                                 \
		__typeof__(variable) stolen_ = (variable); \
		(variable) = NULL;                         \
		stolen_;                                   \
	})

static inline void ks_free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void ks_close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline int ks_steal_descriptor(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}
