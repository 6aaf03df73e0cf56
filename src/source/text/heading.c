/*
 * A task's name may hold anything, so a heading is read backwards from the colon after its time:
 *
 *   [instance: ]  bash-177  [(  177)] [001] [d.h1.]  12.253968:   the kernel, trace-cmd, kstrace
 *                 bash-177        1d.h1.  253968us+:              the latency format
 *                 bash  [177/]177  [[001]] [U]  12.253968:        perf
 */
#include "source/text/heading.h"

#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"

#define MAX_HEADING_SIZE 512
#define LATENCY_COMM_COLUMNS 8
#define LEAST_FLAGS 4
#define MOST_FLAGS 7
#define USUAL_FLAGS 5
#define PERIOD_COLUMNS 10
#define COUNT_COLUMNS 12 /* trace-cmd prints no blank before a count that fills them */

static bool take_log_bracket(struct ks_slice *line, const char *characters)
{
	const char *at = line->start + 1;

	if (!ks_slice_starts_with(*line, "["))
		return false;
	while (at < line->end && *at && strchr(characters, *at))
		at++;
	if (at == line->end || *at != ']' || !ks_is_digit(at[-1]))
		return false;
	line->start = at + 1;
	return true;
}

/* Without a point, it is a CPU or a priority at the start of a wrapped line. */
static bool take_log_seconds(struct ks_slice *line)
{
	struct ks_slice rest = *line;

	if (!take_log_bracket(&rest, " 0123456789.") ||
	    !memchr(line->start, '.', (size_t)(rest.start - line->start)))
		return false;
	*line = rest;
	return true;
}

static bool starts_with_date(struct ks_slice line)
{
	const char *at = line.start;

	return ks_slice_size(line) > 24 && ((at[9] == ':' && at[12] == ':' && at[3] == ' ') ||
					    (at[4] == '-' && at[7] == '-' && at[10] == 'T'));
}

void ks_strip_line_prefix(struct ks_slice *line)
{
	struct ks_slice rest = *line;
	const char *kernel;
	uint64_t level;

	ks_slice_take(&rest, "\xef\xbb\xbf");
	while (ks_slice_starts_with(rest, ">") &&
	       (ks_slice_size(rest) == 1 || rest.start[1] == ' ' || rest.start[1] == '>')) {
		rest.start++;
		ks_slice_take(&rest, " ");
	}
	if (starts_with_date(rest) && (kernel = ks_slice_find(rest, " kernel: ")))
		rest.start = kernel + strlen(" kernel: ");
	*line = rest;
	if (!ks_slice_take(&rest, "<") || !ks_slice_take_digits(&rest, 10, &level) ||
	    !ks_slice_take(&rest, ">"))
		rest = *line;
	/* "[   12.253968]", or with -T "[Sat Dec 26 20:34:54 2026]", and then the caller. */
	if (!take_log_seconds(&rest) &&
	    !(ks_slice_size(rest) > 26 && rest.start[14] == ':' &&
	      take_log_bracket(&rest, " 0123456789:ADFJMNOSTWabcdeghilnoprtuvy")))
		return;
	take_log_bracket(&rest, " 0123456789TC");
	ks_slice_take(&rest, " ");
	*line = rest;
}

/* Bit 8 marks a letter that the column can have. */
#define FLAG(bits) (0x100 | (bits))

static const uint16_t irq_flags[128] = {
	['.'] = FLAG(0),    ['d'] = FLAG(0x01), ['X'] = FLAG(0x02),
	['b'] = FLAG(0x80), ['D'] = FLAG(0x81),
};
static const uint16_t resched_flags[128] = {
	['.'] = FLAG(0),    ['n'] = FLAG(0x04), ['p'] = FLAG(0x20), ['N'] = FLAG(0x24),
	['l'] = FLAG(0x02), ['b'] = FLAG(0x06), ['L'] = FLAG(0x22), ['B'] = FLAG(0x26),
};
static const uint16_t context_flags[128] = {
	['.'] = FLAG(0),    ['h'] = FLAG(0x08), ['s'] = FLAG(0x10),
	['H'] = FLAG(0x18), ['z'] = FLAG(0x40), ['Z'] = FLAG(0x48),
};

static unsigned depth_of(char character)
{
	return character == '.' ? 0 : ks_digit_value(character);
}

bool ks_parse_latency_flags(struct ks_slice word, struct ks_heading *heading)
{
	size_t size = ks_slice_size(word);
	const char *at = word.start;
	size_t context = size > 5 ? 3 : 2; /* PREEMPT_RT had a column for lazy rescheduling */
	unsigned irq, resched, interrupt, preempt, migrate;

	if (size < LEAST_FLAGS || size > MOST_FLAGS)
		return false;
	irq = irq_flags[at[0] & 0x7f];
	resched = resched_flags[at[1] & 0x7f];
	interrupt = context_flags[at[context] & 0x7f];
	preempt = depth_of(at[context + 1]);
	migrate = size > LEAST_FLAGS ? depth_of(word.end[-1]) : 0;
	if (!(irq & resched & interrupt & FLAG(0)) || preempt >= 16 || migrate >= 16)
		return false;
	heading->flag_bytes = 2;
	heading->flags = (uint8_t)(irq | resched | interrupt);
	heading->preempt_count = (uint8_t)(migrate << 4 | preempt);
	return true;
}

/* With -R, trace-cmd prints them as "-0x9". */
static inline bool parse_flags(struct ks_slice word, struct ks_heading *heading)
{
	uint64_t flags;

	if (!ks_slice_take(&word, "-0x"))
		return ks_parse_latency_flags(word, heading);
	if (!ks_slice_take_digits(&word, 16, &flags) || flags > UINT8_MAX)
		return false;
	heading->flag_bytes = 1;
	heading->flags = (uint8_t)flags;
	return true;
}

static inline void drop_blanks(struct ks_slice *text)
{
	while (text->end > text->start && ks_is_blank(text->end[-1]))
		text->end--;
}

/* Takes up to 19 digits off the end, and returns their count. */
static inline unsigned drop_number(struct ks_slice *text, uint64_t *number)
{
	const char *least = text->end - KS_MIN(ks_slice_size(*text), 19);
	const char *end = text->end;
	const char *at = end;
	uint64_t value = 0;

	for (uint64_t unit = 1; at > least && ks_is_digit(at[-1]); unit *= 10)
		value += unit * (uint64_t)(*--at - '0');
	*number = value;
	text->end = at;
	return (unsigned)(end - at);
}

static inline bool drop_id(struct ks_slice *text, int32_t *id)
{
	uint64_t number;
	bool has_digits = drop_number(text, &number);

	*id = (int32_t)number;
	return has_digits && number <= INT32_MAX;
}

static inline bool drop_time(struct ks_slice *text, struct ks_heading *heading)
{
	static const uint32_t units[] = { 0,	 100000000, 10000000, 1000000, 100000,
					  10000, 1000,	    100,      10,      1 };
	unsigned places = drop_number(text, &heading->ts);
	uint64_t seconds;

	if (!places) {
		/* A mark after "us" tells how long it is until the next event. */
		text->end -= !ks_slice_is_empty(*text) && text->end[-1] != 's';
		return ks_slice_take_suffix(text, "us") && drop_number(text, &heading->ts) &&
		       !__builtin_mul_overflow(heading->ts, KS_NSEC_PER_USEC, &heading->ts);
	}
	heading->is_count = places >= COUNT_COLUMNS || !ks_slice_take_suffix(text, ".");
	if (heading->is_count)
		return true;
	heading->time_places = (uint8_t)places;
	return places < KS_COUNT(units) && drop_number(text, &seconds) &&
	       !__builtin_mul_overflow(seconds, KS_NSEC_PER_SEC, &seconds) &&
	       !__builtin_add_overflow(seconds, heading->ts * units[places], &heading->ts);
}

/* Flags may end in a digit, which must not be taken for the count's first. */
static inline bool may_precede_time(struct ks_slice text, const struct ks_heading *heading)
{
	struct ks_heading unused;

	if (ks_slice_is_empty(text))
		return false;
	if (ks_is_blank(text.end[-1]))
		return true;
	text.start = text.end - KS_MIN(ks_slice_size(text), USUAL_FLAGS);
	return heading->is_count &&
	       (text.end[-1] == ']' ||
		(ks_slice_size(text) == USUAL_FLAGS && ks_parse_latency_flags(text, &unused)));
}

/* Returns the width of the task's name in this layout, or 0. */
static inline size_t drop_cpu_and_flags(struct ks_slice *text, struct ks_heading *heading)
{
	struct ks_slice word = { text->end, text->end };
	struct ks_slice rest = *text;
	uint64_t cpu;

	while (word.start > text->start && !ks_is_blank(word.start[-1]) && word.start[-1] != ']')
		word.start--;
	rest.end = word.start;
	if (!ks_slice_is_empty(word) && !parse_flags(word, heading)) {
		bool is_unknown = ks_slice_take(&word, "-");

		if (!ks_slice_take_digits(&word, 10, &cpu) || cpu >= KS_MAX_CPUS ||
		    !parse_flags(word, heading))
			return 0;
		heading->cpu = is_unknown ? KS_NO_CPU : (int32_t)cpu;
		*text = rest;
		return LATENCY_COMM_COLUMNS;
	}
	drop_blanks(&rest);
	if (!ks_slice_take_suffix(&rest, "[---]") && !ks_slice_take_suffix(&rest, "[-01]")) {
		if (!ks_slice_take_suffix(&rest, "]") || !drop_number(&rest, &cpu) ||
		    cpu >= KS_MAX_CPUS || !ks_slice_take_suffix(&rest, "["))
			return 0;
		heading->cpu = (int32_t)cpu;
	}
	*text = rest;
	return KS_COMM_COLUMNS;
}

/* The letters of perf's -F +misc, which no flags column consists of. */
static inline bool drop_misc(struct ks_slice *text)
{
	const char *at = text->end;

	while (at > text->start && at[-1] && strchr("KUHGgMESp", at[-1]))
		at--;
	if (at == text->end || at == text->start || !ks_is_blank(at[-1]))
		return false;
	text->end = at;
	drop_blanks(text);
	return true;
}

/* "(  177)" or "(-----)". It gives -1 if the process is unknown. */
static inline bool drop_tgid(struct ks_slice *text, int32_t *tgid)
{
	*tgid = -1;
	if (!ks_slice_take_suffix(text, ")"))
		return true;
	if (!drop_id(text, tgid))
		*tgid = -1;
	while (ks_slice_take_suffix(text, " ") || ks_slice_take_suffix(text, "-"))
		continue;
	if (!ks_slice_take_suffix(text, "("))
		return false;
	drop_blanks(text);
	return true;
}

/* Leaves the task's name with its padding. perf calls an unknown task ":-1". */
static inline bool drop_tid(struct ks_slice *text, struct ks_heading *heading)
{
	struct ks_slice rest;
	int32_t process;

	drop_blanks(text);
	if (!drop_tgid(text, &process) || !drop_id(text, &heading->tid))
		return false;
	if (heading->tid == 1 && (ks_slice_take_suffix(text, " -1/-") ||
				  ((rest = *text, ks_slice_take_suffix(&rest, "-")) &&
				   (ks_slice_find(rest, ":-1 ") || ks_slice_find(rest, ":-1-")) &&
				   ks_slice_take_suffix(text, "-"))))
		heading->tid = -1;
	if (!ks_slice_take_suffix(text, "-")) {
		heading->is_perf = heading->is_comm_exact = true;
		if (ks_slice_take_suffix(text, "/") && !drop_id(text, &process))
			return false;
		if (!ks_slice_take_suffix(text, " ") && !ks_slice_take_suffix(text, "\t"))
			return false;
		drop_blanks(text);
	}
	heading->has_pid = process >= 0;
	heading->pid = heading->has_pid ? process : heading->tid;
	return true;
}

bool ks_parse_task(struct ks_slice text, struct ks_heading *heading)
{
	struct ks_heading task = *heading;

	if (!drop_tid(&text, &task) || task.is_perf)
		return false;
	ks_slice_skip_blanks(&text);
	task.comm = text;
	*heading = task;
	return true;
}

/* grep puts "trace.txt:" or "12:" before a line, and a dash instead before its context. */
static inline bool has_grep_prefix(struct ks_slice comm)
{
	return ks_slice_size(comm) > KS_COMM_COLUMNS + 1 && !ks_is_blank(*comm.start) &&
	       comm.end[-KS_COMM_COLUMNS] == ' ' &&
	       (comm.end[-KS_COMM_COLUMNS - 1] == ':' || comm.end[-KS_COMM_COLUMNS - 1] == '-');
}

static inline bool parse(struct ks_slice text, struct ks_heading *heading)
{
	size_t columns;
	bool has_misc;

	*heading = (struct ks_heading){ .instance = { text.start, text.start },
					.size = (uint32_t)ks_slice_size(text),
					.cpu = KS_NO_CPU };
	if (!drop_time(&text, heading) || !may_precede_time(text, heading))
		return false;
	drop_blanks(&text);
	has_misc = drop_misc(&text);
	columns = drop_cpu_and_flags(&text, heading);
	if (!drop_tid(&text, heading) ||
	    (heading->is_perf ? heading->time_places < 6 : !columns || has_misc))
		return false;
	if (!heading->is_perf && ks_slice_size(text) > columns + 2 &&
	    memcmp(text.end - columns - 2, ": ", 2) == 0) {
		heading->instance =
			ks_slice_trim((struct ks_slice){ text.start, text.end - columns - 2 });
		text.start = text.end - columns;
	} else if (has_grep_prefix(text)) {
		text.start = text.end - KS_COMM_COLUMNS;
	}
	ks_slice_skip_blanks(&text);
	heading->comm = text;
	return true;
}

bool ks_take_heading(struct ks_slice *line, struct ks_heading *heading)
{
	const char *limit = line->start + KS_MIN(ks_slice_size(*line), MAX_HEADING_SIZE);

	for (const char *at = line->start; (at = memchr(at, ':', (size_t)(limit - at))); at++) {
		if ((at + 1 == line->end || ks_is_blank(at[1])) &&
		    parse((struct ks_slice){ line->start, at }, heading)) {
			line->start = at + 1;
			ks_slice_skip_blanks(line);
			return true;
		}
	}
	return false;
}

static bool parse_untimed(struct ks_slice text, struct ks_heading *heading)
{
	*heading = (struct ks_heading){ .instance = { text.start, text.start }, .cpu = KS_NO_CPU };
	drop_blanks(&text);
	drop_misc(&text);
	drop_cpu_and_flags(&text, heading);
	if (heading->flag_bytes || !drop_tid(&text, heading) || !heading->is_perf)
		return false;
	ks_slice_skip_blanks(&text);
	heading->comm = text;
	return ks_slice_size(text) <= KS_COMM_COLUMNS;
}

/*
 * Takes the heading off the text before an event's name, and leaves any period. In "pool 2 1234",
 * only the padding tells whether the last number is the period or the thread.
 */
static bool take_untimed(struct ks_slice *text, enum ks_timing timing, struct ks_heading *heading)
{
	struct ks_slice before = *text;
	uint64_t period;
	bool has_period;

	drop_blanks(&before);
	has_period = drop_number(&before, &period) && !ks_slice_is_empty(before) &&
		     ks_is_blank(before.end[-1]) && parse_untimed(before, heading);
	if (has_period && timing != KS_UNTIMED_SQUEEZED) {
		struct ks_slice column = ks_slice_trim(before);

		column = ks_slice_trim((struct ks_slice){ column.end - 1, text->end });
		has_period = ks_slice_size(column) > PERIOD_COLUMNS + 1;
	}
	text->start = has_period ? before.end : text->start;
	if (has_period || !parse_untimed(*text, heading))
		return has_period;
	text->start = text->end;
	return true;
}

bool ks_take_untimed_heading(struct ks_slice *line, enum ks_timing timing,
			     struct ks_heading *heading)
{
	const char *limit = line->start + KS_MIN(ks_slice_size(*line), MAX_HEADING_SIZE);

	for (const char *at = line->start; (at = memchr(at, ':', (size_t)(limit - at))); at++) {
		struct ks_slice before = { line->start, at };

		if (at + 1 < line->end && !ks_is_blank(at[1]))
			continue;
		while (!ks_slice_is_empty(before) && !ks_is_blank(before.end[-1]))
			before.end--;
		if (take_untimed(&before, timing, heading)) {
			line->start = before.start;
			ks_slice_skip_blanks(line);
			return true;
		}
	}
	return false;
}
