#include "python/host/outcome.h"

#include "python/host/flusher.h"

static struct ks_error *flush(void)
{
	if (ks_outcome_flush_stdout())
		return NULL;
	if (!PyErr_ExceptionMatches(PyExc_BrokenPipeError)) {
		PyErr_PrintEx(0);
		return ks_error_create(KS_ERROR_SYSTEM, "cannot write to standard output");
	}
	PyErr_Clear();
	errno = EPIPE;
	return ks_error_system("standard output");
}

static struct ks_error *observe(struct ks_observer *observer, const struct ks_batch *batch)
{
	struct ks_observer *next = KS_CONTAINER_OF(observer, struct ks_flusher, observer)->next;

	/* A pass that the script itself has started comes here without the GIL. */
	if (batch && batch->count && PyGILState_Check())
		KS_TRY(flush());
	return next->observe(next, batch);
}

struct ks_flusher ks_flusher_make(struct ks_observer *next)
{
	return (struct ks_flusher){ { observe }, next };
}
