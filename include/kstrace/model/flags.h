/* The state of the CPU that the kernel records with each event. */
#pragma once

#include "kstrace/model/field.h"

/* common_flags and common_preempt_count are here in every kernel that trace-cmd records. */
#define KS_FLAGS_OFFSET 2
#define KS_PREEMPT_COUNT_OFFSET 3

#define KS_FLAG_IRQS_OFF 0x01
#define KS_FLAG_NEED_RESCHED_LAZY 0x02 /* before Linux 6.13: the state of interrupts is unknown */
#define KS_FLAG_NEED_RESCHED 0x04
#define KS_FLAG_HARDIRQ 0x08
#define KS_FLAG_SOFTIRQ 0x10
#define KS_FLAG_PREEMPT_RESCHED 0x20
#define KS_FLAG_NMI 0x40
#define KS_FLAG_BH_OFF 0x80

#define KS_FLAG_FIELDS 7

/* The bits of those two bytes, as fields: common_irqs_off and the like. */
extern const struct ks_field ks_flag_fields[KS_FLAG_FIELDS];

/* Whether an event with these common fields has the two bytes. */
bool ks_has_flags(const struct ks_field *common_fields, size_t count);
