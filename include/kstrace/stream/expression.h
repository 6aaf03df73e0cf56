/* Conditions on an event's fields, in the syntax of the kernel's filter files. */
#pragma once

#include "kstrace/model/catalog.h"
#include "kstrace/model/record.h"

/* Any thread may use it. */
struct ks_expression;

/* Wrong syntax is a KS_ERROR_USAGE. */
struct ks_error *ks_expression_create(const char *text, const struct ks_catalog *catalog,
				      struct ks_expression **expression);
void ks_expression_destroy(struct ks_expression *expression);

/*
 * `selected` tells by type index which types matter. A field that none of them has, or that cannot
 * be compared so, is a KS_ERROR_USAGE.
 */
struct ks_error *ks_expression_check(const struct ks_expression *expression, const bool *selected);

/*
 * Some texts of spans, such as a thread's state, are one of a few words. Another word is a
 * KS_ERROR_USAGE, unless it may suit another of the selected types.
 */
struct ks_error *ks_expression_check_words(const struct ks_expression *expression,
					   const bool *selected);

/* Whether the type has any of the fields that the expression names. */
bool ks_expression_concerns(const struct ks_expression *expression,
			    const struct ks_event_type *type);

/* Whether it needs KS_WANT_SAMPLE for counters. */
bool ks_expression_reads_samples(const struct ks_expression *expression);

/* A comparison with a field or a label that the event lacks is false. */
bool ks_expression_matches(const struct ks_expression *expression, const struct ks_record *event);

#define KS_MAX_SELECTED 128

/* Of at most so many events of one type, keeps those that match, in order. Returns their number. */
size_t ks_expression_select(const struct ks_expression *expression, const struct ks_record **events,
			    size_t count);
