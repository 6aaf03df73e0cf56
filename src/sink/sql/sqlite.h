/* SQLite's functions, without their prefix. The library is loaded for the first query. */
#pragma once

#include <sqlite3.h>

#include "kstrace/base/bytes.h"
#include "kstrace/base/error.h"

#define KS_SQLITE_FUNCTIONS(FUNCTION)   \
	FUNCTION(aggregate_context)     \
	FUNCTION(auto_extension)        \
	FUNCTION(bind_blob64)           \
	FUNCTION(bind_double)           \
	FUNCTION(bind_int64)            \
	FUNCTION(bind_parameter_count)  \
	FUNCTION(bind_parameter_name)   \
	FUNCTION(bind_text64)           \
	FUNCTION(cancel_auto_extension) \
	FUNCTION(close)                 \
	FUNCTION(column_blob)           \
	FUNCTION(column_bytes)          \
	FUNCTION(column_count)          \
	FUNCTION(column_decltype)       \
	FUNCTION(column_double)         \
	FUNCTION(column_int64)          \
	FUNCTION(column_name)           \
	FUNCTION(column_type)           \
	FUNCTION(complete)              \
	FUNCTION(create_function)       \
	FUNCTION(create_module)         \
	FUNCTION(db_config)             \
	FUNCTION(declare_vtab)          \
	FUNCTION(errcode)               \
	FUNCTION(errmsg)                \
	FUNCTION(expanded_sql)          \
	FUNCTION(finalize)              \
	FUNCTION(free)                  \
	FUNCTION(malloc)                \
	FUNCTION(open_v2)               \
	FUNCTION(prepare_v2)            \
	FUNCTION(progress_handler)      \
	FUNCTION(result_blob64)         \
	FUNCTION(result_double)         \
	FUNCTION(result_error)          \
	FUNCTION(result_error_nomem)    \
	FUNCTION(result_int64)          \
	FUNCTION(result_text64)         \
	FUNCTION(set_authorizer)        \
	FUNCTION(sql)                   \
	FUNCTION(step)                  \
	FUNCTION(stmt_status)           \
	FUNCTION(user_data)             \
	FUNCTION(value_blob)            \
	FUNCTION(value_bytes)           \
	FUNCTION(value_double)          \
	FUNCTION(value_int64)           \
	FUNCTION(value_text)            \
	FUNCTION(value_type)            \
	FUNCTION(vtab_collation)        \
	FUNCTION(vtab_config)           \
	FUNCTION(vtab_in)               \
	FUNCTION(vtab_in_first)         \
	FUNCTION(vtab_in_next)          \
	FUNCTION(vtab_rhs_value)

#define KS_SQLITE_MEMBER(function) __typeof__(sqlite3_##function) *(function);

extern struct ks_sqlite {
	KS_SQLITE_FUNCTIONS(KS_SQLITE_MEMBER)
} ks_sqlite;

struct ks_error *ks_sqlite_load(void);

/* The error for the connection's latest failure. */
struct ks_error *ks_sqlite_error(sqlite3 *connection);

/* A text or a blob in the current row. */
static inline struct ks_bytes ks_sqlite_column_bytes(sqlite3_stmt *statement, int column)
{
	const uint8_t *data = ks_sqlite.column_blob(statement, column);

	if (!data)
		return (struct ks_bytes){ (const uint8_t *)"", 0 };
	return (struct ks_bytes){ data, (size_t)ks_sqlite.column_bytes(statement, column) };
}
