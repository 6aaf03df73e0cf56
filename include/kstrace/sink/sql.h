/* SQLite, with a virtual table for each type of event. For one thread at a time. */
#pragma once

#include "kstrace/sink/column.h"
#include "kstrace/sink/losses.h"
#include "kstrace/stream/stream.h"

struct ks_sql_database;

/*
 * The trace and the observer outlive the database. The observer sees each batch that is read, and
 * an empty one from time to time while a statement runs. Its error stops the statement.
 */
struct ks_error *ks_sql_database_create(struct ks_trace *trace, struct ks_observer *observer,
					struct ks_sql_database **database);
void ks_sql_database_destroy(struct ks_sql_database *database);
KS_DEFINE_AUTO(ks_sql_database)

/* The name of the table at `index`; NULL after the last. */
const char *ks_sql_table_name(const struct ks_sql_database *database, size_t index);

/* False for an event that the trace describes but has not recorded. It takes one pass for all. */
struct ks_error *ks_sql_table_is_present(struct ks_sql_database *database, size_t index,
					 bool *is_present);

/* What the latest statement took. */
struct ks_sql_statistics {
	uint64_t passes;
	uint64_t events; /* that the passes delivered */
	uint64_t values; /* that were loaded into columns */
	uint64_t steps;	 /* of SQLite's virtual machine and of the tables' cursors */
};

struct ks_sql_statistics ks_sql_statistics(const struct ks_sql_database *database);

/* Those of the pass that met most. */
const struct ks_losses *ks_sql_losses(const struct ks_sql_database *database);

/* Whether the text ends with the semicolon of a statement. */
struct ks_error *ks_sql_is_complete(const char *text, bool *is_complete);

enum ks_sql_value_kind {
	KS_SQL_NULL,
	KS_SQL_INTEGER,
	KS_SQL_REAL,
	KS_SQL_TEXT,
	KS_SQL_BLOB,
};

struct ks_sql_parameter {
	const char *name; /* without its colon; NULL in a list of positional ones */
	enum ks_sql_value_kind kind;
	int64_t integer;
	double real;
	struct ks_bytes bytes;
};

/* It outlives its statement. */
struct ks_sql_query {
	const char *text; /* preparing moves it past one statement */
	bool is_single;	  /* a second statement is an error */
	const struct ks_sql_parameter *parameters;
	size_t parameter_count;
};

struct ks_sql_statement;

/*
 * Compiles the next statement, and loads what it reads in one pass. It is NULL if none is left.
 * A mistake in the SQL is a KS_ERROR_USAGE with SQLite's message, here and below.
 */
struct ks_error *ks_sql_statement_create(struct ks_sql_database *database,
					 struct ks_sql_query *query,
					 struct ks_sql_statement **statement);
void ks_sql_statement_destroy(struct ks_sql_statement *statement);
KS_DEFINE_AUTO(ks_sql_statement)

/* Zero it. */
struct ks_sql_result {
	KS_VECTOR(struct ks_column *) columns;
};

/* Runs the statement, and keeps its rows as finished columns. */
struct ks_error *ks_sql_collect(struct ks_sql_statement *statement, struct ks_sql_result *result);
void ks_sql_result_deinit(struct ks_sql_result *result);

enum ks_sql_format {
	KS_SQL_AS_TABLE,
	KS_SQL_AS_CSV,
	KS_SQL_AS_JSON,
};

struct ks_sql_output {
	enum ks_sql_format format;
	struct ks_error *(*write)(struct ks_sql_output *output, struct ks_bytes text);
};

/* Runs the statement, and writes its rows as they come. */
struct ks_error *ks_sql_print(struct ks_sql_statement *statement, struct ks_sql_output *output);
