/* For a pass that runs without the GIL: its observer shows progress, and lets Ctrl-C stop it. */
#pragma once

#include "kstrace/sink/heartbeat.h"
#include "python/py.h"

struct ks_signal_checker {
	struct ks_observer observer;
	struct ks_heartbeat progress;
	PyThreadState *thread;
};

/* Releases the GIL. */
struct ks_signal_checker ks_signal_checker_start(void);

/* Takes the GIL again, and raises the error if there is one. */
bool ks_signal_checker_end(struct ks_signal_checker *checker, struct ks_error *error);
