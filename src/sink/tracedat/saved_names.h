/* The file's task names: each thread's last, and the periods of those that no event tells. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/record.h"
#include "kstrace/model/tasks.h"
#include "sink/tracedat/encoder.h"
#include "source/tracedat/name_periods.h"

struct ks_saved_name {
	struct ks_name_period period; /* the latest */
	bool is_untold;		      /* at some event in it, a reader will have learnt no name */
	bool is_mistold;	      /* or another one */
};

/* Zero it and create `learnt`. */
struct ks_saved_names {
	struct ks_tasks *learnt; /* what a reader will know from the events alone */
	struct ks_table by_tid;
	KS_VECTOR(struct ks_saved_name *) all;
	ks_name_periods periods;
	bool is_over_limit;
	struct ks_arena arena;
};

void ks_saved_names_deinit(struct ks_saved_names *names);
struct ks_error *ks_saved_names_follow(struct ks_saved_names *names, const struct ks_record *event);

/* As the kernel's file saved_cmdlines. */
void ks_saved_names_put(const struct ks_saved_names *names, struct ks_buffer *out);

/* Call it after the last event. */
struct ks_error *ks_saved_names_finish(struct ks_saved_names *names, struct ks_notes *notes);

/* As the content of KS_OPTION_NAME_PERIODS. */
void ks_saved_names_put_periods(const struct ks_saved_names *names,
				const struct ks_dat_encoder *encoder, struct ks_buffer *out);
