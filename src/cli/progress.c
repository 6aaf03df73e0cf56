#include "cli/progress.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

#include "kstrace/base/clock.h"
#include "kstrace/base/text.h"
#include "kstrace/base/thread.h"

#define DELAY KS_NSEC_PER_SEC
#define PERIOD (200 * KS_NSEC_PER_MSEC)
#define ERASE_TO_END "\033[K"

static _Atomic pid_t owner; /* 0 while it is off */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	uint64_t next_time;
	bool is_shown;
	bool is_line_taken; /* by output that has no newline yet */
	double share;	    /* negative until a batch of this pass tells it */
	uint64_t events;
} line = { .share = -1 };

/* A forked child stays silent, and off a lock that it may have inherited locked. */
static bool is_on(void)
{
	return owner && owner == getpid();
}

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static bool is_due(void)
{
	if (line.is_line_taken || ks_clock_now() < line.next_time)
		return false;
	line.next_time = ks_clock_now() + PERIOD;
	/* A script may have redirected stderr. */
	return isatty(STDERR_FILENO) && !is_in_background();
}

/* The cursor goes back, so that output which we cannot see coming starts its own line. */
static void show(const char *text)
{
	fprintf(stderr, "%s%s" ERASE_TO_END "\r", isatty(STDOUT_FILENO) ? "" : "kstrace: ", text);
	line.is_shown = true;
}

static void erase(void)
{
	if (line.is_shown)
		fputs(ERASE_TO_END, stderr);
	line.is_shown = false;
}

void ks_progress_start(void)
{
	const char *terminal = getenv("TERM");

	if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
		return;
	line.next_time = ks_clock_now() + DELAY;
	owner = getpid();
}

void ks_progress_erase(void)
{
	if (!is_on())
		return;
	KS_LOCKED_IN_PROCESS(&lock);
	erase();
}

void ks_progress_stop(void)
{
	if (!is_on())
		return;
	KS_LOCKED_IN_PROCESS(&lock);
	erase();
	line.next_time = UINT64_MAX;
	owner = 0;
}

void ks_progress_yield_to_stdout(void)
{
	if (is_on() && (isatty(STDOUT_FILENO) || is_pipe(STDOUT_FILENO)))
		ks_progress_stop();
}

void ks_progress_advance(const struct ks_batch *batch)
{
	char text[32] = "working";

	if (!is_on())
		return;
	KS_LOCKED_IN_PROCESS(&lock);
	if (!batch) {
		erase();
		line.share = -1;
		line.events = 0;
		return;
	}
	line.events += batch->count;
	if (batch->progress >= 0)
		line.share = batch->progress;
	if (!is_due())
		return;
	if (line.share >= 0)
		snprintf(text, sizeof(text), "%2d%%", (int)KS_MIN(line.share * 100, 99));
	else if (line.events)
		snprintf(text, sizeof(text), "%" PRIu64 " events", line.events);
	show(text);
}

static void *show_opening(void *has_opened)
{
	for (;;) {
		struct timespec deadline = ks_clock_timespec(ks_clock_now() + PERIOD);

		if (sem_clockwait(has_opened, CLOCK_MONOTONIC, &deadline) == 0)
			return NULL;
		KS_LOCKED_IN_PROCESS(&lock);
		if (is_due())
			show("opening");
	}
}

struct ks_error *ks_progress_open_trace(const struct ks_trace_options *options,
					struct ks_trace **trace)
{
	struct ks_error *error;
	sem_t has_opened;
	pthread_t thread;

	if (!is_on())
		return ks_trace_open(options, trace);
	sem_init(&has_opened, 0, 0);
	KS_TRY(ks_thread_start(&thread, show_opening, &has_opened));
	error = ks_trace_open(options, trace);
	sem_post(&has_opened);
	pthread_join(thread, NULL);
	sem_destroy(&has_opened);
	ks_progress_erase();
	return error;
}

static struct ks_error *observe(struct ks_observer *observer KS_UNUSED,
				const struct ks_batch *batch)
{
	ks_progress_advance(batch);
	return NULL;
}

static void make_way(int fd, struct ks_bytes text)
{
	if (!is_on() || !text.size)
		return;
	/* The program at the other end may print it at any later time. */
	if (is_pipe(fd)) {
		ks_progress_stop();
	} else if (isatty(fd)) {
		KS_LOCKED_IN_PROCESS(&lock);
		erase();
		line.is_line_taken = text.data[text.size - 1] != '\n';
		line.next_time = ks_clock_now() + DELAY;
	}
}

static void show_for_script(const char *text)
{
	KS_AUTOBUFFER shown = { 0 };

	if (!is_on())
		return;
	ks_text_puts(&shown, text, KS_TEXT_TERMINAL);
	KS_LOCKED_IN_PROCESS(&lock);
	if (is_due())
		show(ks_buffer_string(&shown));
}

struct ks_python_progress *ks_progress_for_python(void)
{
	static struct ks_python_progress progress = { { observe }, make_way, show_for_script };

	return is_on() ? &progress : NULL;
}
