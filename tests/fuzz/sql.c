/*
 * The choices that make a query, and then a story. The answer must be the one that SQLite gives
 * from its own copy of the table, where none of kstrace's bounds and indexes has a part.
 */
#include <stdio.h>

#include "exercise.h"
#include "kstrace/sink/sql.h"
#include "story.h"

#define COLUMNS 8
#define MAX_STORY_SIZE 512 /* a join takes the square of it */

struct condition {
	uint8_t column;
	uint8_t comparison;
	uint8_t operand;
};

/* seeds.py has its size. */
struct question {
	uint8_t table;
	uint8_t shape;
	uint8_t key;
	uint8_t condition_count;
	struct condition conditions[4];
};

#define COMMON "common_ts", "common_cpu", "common_pid", "common_comm"

static const struct table {
	const char *name;
	const char *columns[COLUMNS];
} tables[] = {
	{ "span__thread", { COMMON, "start", "duration", "state", "waker_pid" } },
	{ "span__marker", { COMMON, "start", "duration", "name", "complete" } },
	{ "events", { COMMON, "common_offset", "name", "common_ts", "common_pid" } },
	{ "sched__sched_switch", { COMMON, "prev_pid", "next_pid", "prev_state", "next_comm" } },
	{ "tasks", { "pid", "comm", "first_ts", "last_ts", "events", "pid", "comm", "first_ts" } },
	{ "frames", { "common_offset", "depth", "ip", "symbol", "dso", "inlined", "ip", "depth" } },
};

static void append_condition(struct ks_buffer *out, const struct table *table,
			     struct condition condition, bool joins)
{
	static const char *const comparisons[] = {
		"=",
		"<",
		"<=",
		">",
		">=",
		"!=",
		"IS",
		"IS NOT",
		"IN",
		"COLLATE NOCASE =",
		"BETWEEN 1 AND",
	};
	static const char *const constants[] = {
		"0",
		"1",
		"2",
		"-1",
		"1000",
		"1010",
		"1100",
		"1500",
		"1.0",
		"1.5",
		"-0.5",
		"1010.5",
		"9223372036854775807",
		"-9223372036854775808",
		"9223372036854775808",
		"1e300",
		"-1e300",
		"NULL",
		"''",
		"'1'",
		"'1010'",
		"'te'",
		"'TE'",
		"'running'",
		"'a'",
		"x'74'",
	};

	ks_buffer_printf(out, " AND %c.%s %s (", joins && condition.column & 128 ? 'b' : 'a',
			 FUZZ_PICK(table->columns, condition.column),
			 FUZZ_PICK(comparisons, condition.comparison));
	if (condition.operand & 128)
		ks_buffer_printf(out, "%c.%s)", joins ? 'b' : 'a',
				 FUZZ_PICK(table->columns, condition.operand));
	else
		ks_buffer_printf(out, "%s)", FUZZ_PICK(constants, condition.operand));
}

/* Each shape leaves SQLite no choice of the order of its rows. */
static void append_query(struct ks_buffer *out, const struct question *question, const char *source)
{
	const struct table *table = &FUZZ_PICK(tables, question->table);
	const char *key = FUZZ_PICK(table->columns, question->key);
	const char *second = FUZZ_PICK(table->columns, question->key / COLUMNS);
	const char *direction = question->shape & 4 ? "DESC" : "ASC";
	bool joins = question->shape & 8;

	ks_buffer_printf(out, "SELECT a.%s, ", key);
	if (question->shape & 1)
		ks_buffer_printf(out, "count(*), min(a.%s), median(length(a.%s))", second, second);
	else
		ks_buffer_printf(out, "a.%s", second);
	ks_buffer_printf(out, " FROM %s AS a", source);
	if (joins)
		ks_buffer_printf(out, " %s JOIN %s AS b ON 1", question->shape & 16 ? "LEFT" : "",
				 source);
	else
		ks_buffer_puts(out, " WHERE 1");
	for (size_t i = 0; i < question->condition_count % (KS_COUNT(question->conditions) + 1);
	     i++)
		append_condition(out, table, question->conditions[i], joins);
	ks_buffer_printf(out, "%s ORDER BY 1 %s%s%s", question->shape & 1 ? " GROUP BY 1" : "",
			 direction,
			 question->shape & 1	? ""
			 : question->shape & 32 ? ", 2 DESC"
						: ", 2",
			 question->shape & 2 ? " LIMIT 3 OFFSET 1" : "");
}

struct answer {
	struct ks_sql_output output;
	struct ks_buffer *text;
};

static struct ks_error *keep_text(struct ks_sql_output *output, struct ks_bytes text)
{
	ks_buffer_append(KS_CONTAINER_OF(output, struct answer, output)->text, text.data,
			 text.size);
	return NULL;
}

static struct ks_error *observe(struct ks_observer *observer KS_UNUSED,
				const struct ks_batch *batch KS_UNUSED)
{
	return NULL;
}

/* In a database of its own, which has loaded nothing yet. */
static struct ks_error *ask(struct ks_trace *trace, struct ks_buffer *text, struct ks_buffer *rows)
{
	struct answer answer = { { .format = KS_SQL_AS_JSON, .write = keep_text }, rows };
	struct ks_sql_query query = { .text = ks_buffer_string(text), .is_single = true };
	struct ks_observer observer = { observe };
	KS_AUTO(ks_sql_database) *database = NULL;
	KS_AUTO(ks_sql_statement) *statement = NULL;

	KS_TRY(ks_sql_database_create(trace, &observer, &database));
	KS_TRY(ks_sql_statement_create(database, &query, &statement));
	return ks_sql_print(statement, &answer.output);
}

static void compare_answers(struct ks_trace *trace, const struct question *question)
{
	const char *table = FUZZ_PICK(tables, question->table).name;
	KS_AUTOBUFFER direct = { 0 };
	KS_AUTOBUFFER copied = { 0 };
	KS_AUTOBUFFER ours = { 0 };
	KS_AUTOBUFFER expected = { 0 };

	append_query(&direct, question, table);
	ks_buffer_printf(&copied, "WITH copy AS MATERIALIZED (SELECT * FROM %s) ", table);
	append_query(&copied, question, "copy");
	if (!fuzz_succeeds(ask(trace, &copied, &expected)))
		return;
	if (fuzz_succeeds(ask(trace, &direct, &ours)) &&
	    strcmp(ks_buffer_string(&ours), ks_buffer_string(&expected)) == 0)
		return;
	fprintf(stderr, "%s\ngives\n%s\nand not\n%s\n", ks_buffer_string(&direct),
		ks_buffer_string(&ours), ks_buffer_string(&expected));
	fuzz_fail("a query has the wrong answer");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct ks_trace_options options = { .max_stack = KS_DEFAULT_MAX_STACK };
	KS_AUTO(ks_trace) *trace = NULL;
	struct question question;
	struct ks_bytes story;

	if (size <= sizeof(question) || size > MAX_STORY_SIZE)
		return 0;
	memcpy(&question, data, sizeof(question));
	story = (struct ks_bytes){ data + sizeof(question), size - sizeof(question) };
	if (fuzz_succeeds(fuzz_open_story(story, &options, &trace)))
		compare_answers(trace, &question);
	return 0;
}
