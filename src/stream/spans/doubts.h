/*
 * A gap is known only at its end, when the sleeps and waits that ended during it have been
 * delivered as complete. This finds their times, for a warning.
 */
#pragma once

#include "kstrace/model/record.h"
#include "kstrace/source/window.h"

/* Zero it. */
struct ks_doubts {
	uint64_t last_wait_end;	   /* of a sleep or wait that was not called a guess */
	uint64_t dropping_since;   /* the start of the first gap that has no end; 0 if none */
	struct ks_time_span times; /* in which such spans ended during gaps; zeroed if none did */
};

struct ks_doubt_scope {
	uint64_t start; /* of the recording */
	const struct ks_window *window;
};

void ks_doubts_add_gap(struct ks_doubts *doubts, struct ks_doubt_scope scope,
		       const struct ks_record *gap);

/* Call it at the recording's end. */
void ks_doubts_report(struct ks_doubts *doubts, struct ks_doubt_scope scope,
		      const struct ks_input *input);
