/* span:lock: a wait for a contended lock. An interrupt's wait nests in that of its thread. */
#include "stream/spans/kernel_code.h"
#include "stream/spans/kinds.h"

#define MAX_NESTING 16

enum {
	ADDRESS,
	TYPE,
	CALLER
};

static const struct ks_field_description fields[] = {
	{ "address", KS_U64, 0 },
	{ "type", KS_CHAR, 16 },
	{ "caller", KS_CHAR, KS_DYNAMIC_LENGTH },
};

/* Those in the kernel's lock and scheduler sections, which perf lock passes over too. */
static const char *const lock_functions[] = {
	"*queued_*_lock_slowpath*",
	"_raw_*",
	"do_raw_*",
	"*mutex_lock*",
	"*rt_mutex_*",
	"*rtlock_slowlock*",
	"rt_spin_lock*",
	"rt_read_lock*",
	"rt_write_lock*",
	"*rwbase_*",
	"*rwsem_down_*",
	"down",
	"down_*",
	"__down*",
	"*percpu_down_*",
	NULL,
};

enum {
	SPIN = 1,
	READ = 2,
	WRITE = 4,
	RT = 8,
	PERCPU = 16,
	MUTEX = 32
};

struct locks {
	struct ks_pairer pairer;
	struct ks_table verdicts;
};

/* The names are those of perf lock. */
static const struct {
	int64_t flags;
	const char *name;
} types[] = {
	{ 0, "semaphore" },
	{ SPIN, "spinlock" },
	{ SPIN | READ, "rwlock:R" },
	{ SPIN | WRITE, "rwlock:W" },
	{ READ, "rwsem:R" },
	{ WRITE, "rwsem:W" },
	{ RT, "rt-mutex" },
	{ RT | READ, "rwlock-rt:R" },
	{ RT | WRITE, "rwlock-rt:W" },
	{ PERCPU | READ, "pcpu-sem:R" },
	{ PERCPU | WRITE, "pcpu-sem:W" },
	{ MUTEX, "mutex" },
	{ MUTEX | SPIN, "mutex" },
	{ -1, "unknown" },
};

static const char *type_name(int64_t flags)
{
	for (size_t i = 0; i < KS_COUNT(types); i++)
		if (types[i].flags == flags)
			return types[i].name;
	return "unknown";
}

static struct ks_open_span *find_wait(const struct ks_pairer *pairer, struct ks_span_event event)
{
	struct ks_open_span *span =
		ks_open_spans_find(&pairer->open, ks_span_thread_key(event.record));

	for (int depth = 0; span && depth < MAX_NESTING; depth++, span = span->outer)
		if (span->values[ADDRESS].number == ks_span_integer(event, 0))
			return span;
	return NULL;
}

static struct ks_error *follow_begin(struct ks_pairer *pairer, struct ks_span_event event)
{
	const struct ks_record *record = event.record;
	struct ks_open_span *span = find_wait(pairer, event);
	int64_t flags = ks_span_integer(event, 1);

	/* A wait for a mutex begins again whenever it changes between spinning and sleeping. */
	if (span && flags & MUTEX)
		return NULL;
	if (span)
		KS_TRY(ks_pairer_abandon_inside(pairer, span->key, span->outer));
	KS_TRY(ks_pairer_begin(pairer, ks_span_thread_key(record), record, &span));
	span->values[ADDRESS].number = ks_span_integer(event, 0);
	span->values[TYPE].text = type_name(flags);
	span->values[CALLER].text = ks_first_caller(record->callchain, lock_functions,
						    &((struct locks *)pairer)->verdicts);
	return NULL;
}

static struct ks_error *follow_end(struct ks_pairer *pairer, struct ks_span_event event)
{
	uint64_t key = ks_span_thread_key(event.record);
	struct ks_open_span *span = find_wait(pairer, event);

	if (span) {
		KS_TRY(ks_pairer_abandon_inside(pairer, key, span));
	} else {
		KS_TRY(ks_pairer_begin_unseen(pairer, key, event.record, &span));
		span->values[ADDRESS].number = ks_span_integer(event, 0);
		span->values[TYPE].text = "unknown";
	}
	span->owner = ks_span_owner_of(event.record);
	return ks_pairer_end(pairer, span);
}

static void deinit(struct ks_pairer *pairer)
{
	ks_table_deinit(&((struct locks *)pairer)->verdicts);
}

static const char *word(size_t field, size_t index)
{
	return field == TYPE && index < KS_COUNT(types) ? types[index].name : NULL;
}

static const struct ks_ingredient ingredients[] = {
	{ "lock:contention_begin", { "lock_addr", "flags" }, follow_begin, KS_READS_CALLCHAIN },
	{ "lock:contention_end", { "lock_addr" }, follow_end, 0 },
	{ 0 },
};

const struct ks_span_kind ks_lock_spans = {
	.name = "lock",
	.fields = fields,
	.field_count = KS_COUNT(fields),
	.ingredients = ingredients,
	.remembers_keys = true,
	.pairer_size = sizeof(struct locks),
	.deinit = deinit,
	.word = word,
};
