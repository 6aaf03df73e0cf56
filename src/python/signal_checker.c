#include "python/signal_checker.h"

#include "python/errors.h"
#include "python/pass_stream.h"

static struct ks_error *check_signals(struct ks_observer *observer, const struct ks_batch *batch)
{
	struct ks_signal_checker *checker =
		KS_CONTAINER_OF(observer, struct ks_signal_checker, observer);
	bool is_interrupted;

	PyEval_RestoreThread(checker->thread);
	is_interrupted = PyErr_CheckSignals() < 0;
	checker->thread = PyEval_SaveThread();
	return is_interrupted ? ks_error_create(KS_ERROR_INTERRUPTED, "interrupted")
			      : ks_heartbeat_send(&checker->progress, batch->progress);
}

struct ks_signal_checker ks_signal_checker_start(void)
{
	return (struct ks_signal_checker){ { check_signals },
					   { .observer = ks_py_pass_observer() },
					   PyEval_SaveThread() };
}

bool ks_signal_checker_end(struct ks_signal_checker *checker, struct ks_error *error)
{
	struct ks_observer *shown = checker->progress.observer;

	if (shown)
		ks_error_destroy(shown->observe(shown, NULL));
	ks_heartbeat_deinit(&checker->progress);
	PyEval_RestoreThread(checker->thread);
	return ks_py_check(error);
}
