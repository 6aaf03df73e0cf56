#include "source/known_events/layouts.h"

#include <fnmatch.h>

#include "kstrace/base/slice.h"
#include "kstrace/model/type_builder.h"

#define MAX_ROW_FIELDS 16
#define MAX_WORD_SIZE 64

#define TASK "comm:comm pid:s32"
#define SWITCH_FIELDS                                                                            \
	"prev_comm:comm prev_pid:s32 prev_prio:s32 prev_state:long next_comm:comm next_pid:s32 " \
	"next_prio:s32"
#define SWITCH_TEXT                                                                           \
	"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d " \
	"next_prio=%d"
#define PLUGIN_SWITCH_TEXT "%s:%d [%d] %s ==> %s:%d [%d]"
#define STATE(mask, letters)                                                     \
	"$prev_state & " mask " ? __print_flags($prev_state & " mask ", \"|\", " \
	"{1, \"S\"}, {2, \"D\"}, {4, \"T\"}, {8, \"t\"}, " letters ") : \"R\""
#define SWITCH_ARGUMENTS(state) \
	"$prev_comm, $prev_pid, $prev_prio, " state ", $next_comm, $next_pid, $next_prio"
#define PREEMPTED(bit) ", $prev_state & " bit " ? \"+\" : \"\""
#define WAKEUPS "sched_waking sched_wakeup sched_wakeup_new"
#define SOFTIRQS "softirq_entry softirq_exit softirq_raise"
#define SOFTIRQ_NAME                                                                             \
	"__print_symbolic($vec, {0, \"HI\"}, {1, \"TIMER\"}, {2, \"NET_TX\"}, {3, \"NET_RX\"}, " \
	"{4, \"BLOCK\"}, {5, \"IRQ_POLL\"}, {5, \"BLOCK_IOPOLL\"}, {6, \"TASKLET\"}, "           \
	"{7, \"SCHED\"}, {8, \"HRTIMER\"}, {9, \"RCU\"})"
#define DEVICE "$dev >> 20, $dev & 0xfffff"
#define EXTENT "dev:u32 sector:u64 nr_sector:u32"
#define PRIORITY                                                                                   \
	"__print_symbolic($ioprio >> 13, {0, \"none\"}, {1, \"rt\"}, {2, \"be\"}, {3, \"idle\"}, " \
	"{7, \"invalid\"}), ($ioprio >> 3) & 0x3ff, $ioprio & 7"
#define REQUESTS "block_rq_insert block_rq_issue block_rq_merge block_io_start block_io_done"
#define COMPLETIONS "block_rq_complete block_rq_error"
#define WORK "work:pointer function:pointer"
#define PACKET "skbaddr:pointer location:pointer"
#define CALL_TIMES "calltime:u64 rettime:u64"
#define NOISE_COUNTS "$hw_count, $nmi_count, $irq_count, $softirq_count, $thread_count"
#define HWLAT_TEXT "#%u inner/outer(us): %llu/%llu ts:%lld.%09ld"
#define HWLAT_ARGUMENTS "$seqnum, $duration, $outer_duration, $tv_sec, $tv_nsec"
#define TWO_TASKS                                                                         \
	"prev_pid:u32 next_pid:u32 next_cpu:u32 prev_prio:u8 prev_state:u8 next_prio:u8 " \
	"next_state:u8"
#define TWO_TASKS_ARGUMENTS \
	"$prev_pid, $prev_prio, $prev_state, $next_pid, $next_prio, $next_state, $next_cpu"
#define STATE_LETTER(field)                                                                        \
	"__print_symbolic(" field ", {0, \"R\"}, {1, \"S\"}, {2, \"D\"}, {3, \"T\"}, {4, \"t\"}, " \
	"{5, \"X\"}, {6, \"Z\"}, {7, \"P\"}, {8, \"I\"})"
#define TWO_TASKS_WITH_LETTERS                                                             \
	"$prev_pid, $prev_prio, " STATE_LETTER("$prev_state") ", $next_cpu, $next_pid, "   \
							      "$next_prio, " STATE_LETTER( \
								      "$next_state") ", $name"

/* An event has a row for each set of fields that kernels have given it, the newest first. */
static const struct ks_layout_row rows[] = {
	{ "sched_switch", SWITCH_FIELDS, SWITCH_TEXT,
	  SWITCH_ARGUMENTS(STATE("0xff", "{16, \"X\"}, {32, \"Z\"}, {64, \"P\"}, {128, \"I\"}")
				   PREEMPTED("0x100")) },
	/* Before Linux 4.14. */
	{ "sched_switch", SWITCH_FIELDS, SWITCH_TEXT,
	  SWITCH_ARGUMENTS(STATE("0x7ff", "{16, \"Z\"}, {32, \"X\"}, {64, \"x\"}, {128, \"K\"}, "
					  "{256, \"W\"}, {512, \"P\"}, {1024, \"N\"}")
				   PREEMPTED("0x800")) },
	/* Before 1.8, libtraceevent's plugin had letters of its own. An I or a W tells which. */
	{ "sched_switch", NULL, PLUGIN_SWITCH_TEXT,
	  SWITCH_ARGUMENTS(STATE("0xff", "{16, \"Z\"}, {32, \"X\"}, {64, \"x\"}, {128, \"W\"}")) },
	{ "sched_switch", NULL, PLUGIN_SWITCH_TEXT,
	  SWITCH_ARGUMENTS(STATE("0xff", "{16, \"X\"}, {32, \"Z\"}, {64, \"P\"}, {128, \"I\"}")) },
	{ WAKEUPS, TASK " prio:s32 target_cpu:s32", "comm=%s pid=%d prio=%d target_cpu=%03d",
	  NULL },
	{ WAKEUPS, TASK " prio:s32 success:s32 target_cpu:s32",
	  "comm=%s pid=%d prio=%d success=%d target_cpu=%03d", NULL },
	{ WAKEUPS, NULL, "%s:%d [%d] CPU:%03d", "$comm, $pid, $prio, $target_cpu" },
	{ WAKEUPS, NULL, "%s:%d [%d]<CANT FIND FIELD success> CPU:%03d",
	  "$comm, $pid, $prio, $target_cpu" },
	{ WAKEUPS, NULL, "%s:%d [%d] success=%d CPU:%03d",
	  "$comm, $pid, $prio, $success, $target_cpu" },
	{ "sched_migrate_task", TASK " prio:s32 orig_cpu:s32 dest_cpu:s32",
	  "comm=%s pid=%d prio=%d orig_cpu=%d dest_cpu=%d", NULL },
	{ "sched_process_exit", TASK " prio:s32 group_dead:u8",
	  "comm=%s pid=%d prio=%d group_dead=%s",
	  "$comm, $pid, $prio, $group_dead ? \"true\" : \"false\"" },
	{ "sched_process_exit sched_process_free sched_process_wait sched_wait_task",
	  TASK " prio:s32", "comm=%s pid=%d prio=%d", NULL },
	{ "sched_process_fork", "parent_comm:comm parent_pid:s32 child_comm:comm child_pid:s32",
	  "comm=%s pid=%d child_comm=%s child_pid=%d", NULL },
	{ "sched_process_exec", "filename:string pid:s32 old_pid:s32",
	  "filename=%s pid=%d old_pid=%d", NULL },
	{ "sched_prepare_exec", "interp:string filename:string pid:s32 comm:string",
	  "interp=%s filename=%s pid=%d comm=%s", NULL },
	{ "sched_process_hang sched_kthread_stop", TASK, "comm=%s pid=%d", NULL },
	{ "sched_stat_runtime", TASK " runtime:u64", "comm=%s pid=%d runtime=%llu [ns]", NULL },
	{ "sched_stat_runtime", TASK " runtime:u64 vruntime:u64",
	  "comm=%s pid=%d runtime=%llu [ns] vruntime=%llu [ns]", NULL },
	{ "sched_stat_wait sched_stat_sleep sched_stat_iowait sched_stat_blocked",
	  TASK " delay:u64", "comm=%s pid=%d delay=%llu [ns]", NULL },
	{ "sched_pi_setprio", TASK " oldprio:s32 newprio:s32",
	  "comm=%s pid=%d oldprio=%d newprio=%d", NULL },
	{ "sched_blocked_reason", "pid:s32 caller:pointer io_wait:u8",
	  "pid=%d iowait=%d caller=%pS", "$pid, $io_wait, $caller" },

	{ "task_newtask", "pid:s32 comm:comm clone_flags:ulong oom_score_adj:s16",
	  "pid=%d comm=%s clone_flags=%lx oom_score_adj=%hd", NULL },
	{ "task_rename", "pid:s32 oldcomm:comm newcomm:comm oom_score_adj:s16",
	  "pid=%d oldcomm=%s newcomm=%s oom_score_adj=%hd", NULL },
	{ "task_rename", "oldcomm:comm newcomm:comm oom_score_adj:s16",
	  "oldcomm=%s newcomm=%s oom_score_adj=%hd", NULL },
	{ "signal_generate", "sig:s32 errno:s32 code:s32 " TASK " group:s32 result:s32",
	  "sig=%d errno=%d code=%d comm=%s pid=%d grp=%d res=%d", NULL },
	{ "signal_deliver", "sig:s32 errno:s32 code:s32 sa_handler:ulong sa_flags:ulong",
	  "sig=%d errno=%d code=%d sa_handler=%lx sa_flags=%lx", NULL },

	{ "irq_handler_entry", "irq:s32 name:string", "irq=%d name=%s", NULL },
	{ "irq_handler_exit", "irq:s32 ret:s32", "irq=%d ret=%s",
	  "$irq, $ret ? \"handled\" : \"unhandled\"" },
	{ SOFTIRQS, "vec:u32", "vec=%u [action=%s]", "$vec, " SOFTIRQ_NAME },
	{ "tasklet_entry tasklet_exit", "tasklet:pointer func:pointer", "tasklet=%ps function=%ps",
	  NULL },
	{ "local_timer_e* reschedule_e* call_function_* irq_work_e* x86_platform_ipi_e* *_apic_e*",
	  "vector:s32", "vector=%d", NULL },
	{ "ipi_entry ipi_exit", "reason:pointer", "(%s)", NULL },
	{ "ipi_send_cpu", "cpu:u32 callsite:pointer callback:pointer",
	  "cpu=%u callsite=%pS callback=%pS", NULL },
	{ "hrtimer_expire_entry", "hrtimer:pointer now:s64 function:pointer",
	  "hrtimer=%p function=%ps now=%llu", "$hrtimer, $function, $now" },
	{ "hrtimer_expire_entry", NULL, "hrtimer=%p now=%llu function=%ps",
	  "$hrtimer, $now, $function" },
	{ "hrtimer_expire_exit hrtimer_cancel", "hrtimer:pointer", "hrtimer=%p", NULL },

	{ "cpu_idle cpu_frequency", "state:u32 cpu_id:u32", "state=%u cpu_id=%u", NULL },
	{ "cpu_frequency_limits", "min_freq:u32 max_freq:u32 cpu_id:u32", "min=%u max=%u cpu_id=%u",
	  NULL },
	{ "clock_enable clock_disable clock_set_rate", "name:string state:u64 cpu_id:u64",
	  "%s state=%llu cpu_id=%llu", NULL },
	{ "suspend_resume", "action:pointer val:s32 start:u8", "%s[%u] %s",
	  "$action, $val, $start ? \"begin\" : \"end\"" },

	{ "sys_enter", "id:long args:arguments", "NR %ld (%lx, %lx, %lx, %lx, %lx, %lx)",
	  "$id, $args[0], $args[1], $args[2], $args[3], $args[4], $args[5]" },
	{ "sys_exit", "id:long ret:long", "NR %ld = %ld", NULL },
	{ "sys_exit_*", "__syscall_nr:s32 ret:long", "0x%lx", "$ret" },

	{ REQUESTS, EXTENT " bytes:u32 ioprio:u16 rwbs:rwbs comm:comm cmd:string",
	  "%d,%d %s %u (%s) %llu + %u %s,%u,%u [%s]",
	  DEVICE ", $rwbs, $bytes, __get_str(cmd), $sector, $nr_sector, " PRIORITY ", $comm" },
	{ REQUESTS, EXTENT " bytes:u32 rwbs:rwbs comm:comm cmd:string",
	  "%d,%d %s %u (%s) %llu + %u [%s]",
	  DEVICE ", $rwbs, $bytes, __get_str(cmd), $sector, $nr_sector, $comm" },
	{ COMPLETIONS, EXTENT " error:s32 ioprio:u16 rwbs:rwbs cmd:string",
	  "%d,%d %s (%s) %llu + %u %s,%u,%u [%d]",
	  DEVICE ", $rwbs, __get_str(cmd), $sector, $nr_sector, " PRIORITY ", $error" },
	{ COMPLETIONS, EXTENT " error:s32 rwbs:rwbs cmd:string", "%d,%d %s (%s) %llu + %u [%d]",
	  DEVICE ", $rwbs, __get_str(cmd), $sector, $nr_sector, $error" },
	{ "block_rq_requeue", EXTENT " ioprio:u16 rwbs:rwbs cmd:string",
	  "%d,%d %s (%s) %llu + %u %s,%u,%u [0]",
	  DEVICE ", $rwbs, __get_str(cmd), $sector, $nr_sector, " PRIORITY },
	{ "block_rq_requeue", EXTENT " rwbs:rwbs cmd:string", "%d,%d %s (%s) %llu + %u [0]",
	  DEVICE ", $rwbs, __get_str(cmd), $sector, $nr_sector" },
	{ "block_bio_queue block_bio_*merge block_bio_bounce block_getrq",
	  EXTENT " rwbs:rwbs comm:comm", "%d,%d %s %llu + %u [%s]",
	  DEVICE ", $rwbs, $sector, $nr_sector, $comm" },
	{ "block_bio_complete", EXTENT " error:s32 rwbs:rwbs", "%d,%d %s %llu + %u [%d]",
	  DEVICE ", $rwbs, $sector, $nr_sector, $error" },
	{ "block_bio_remap", EXTENT " old_dev:u32 old_sector:u64 rwbs:rwbs",
	  "%d,%d %s %llu + %u <- (%d,%d) %llu",
	  DEVICE ", $rwbs, $sector, $nr_sector, $old_dev >> 20, $old_dev & 0xfffff, $old_sector" },
	{ "block_split", "dev:u32 sector:u64 new_sector:u64 rwbs:rwbs comm:comm",
	  "%d,%d %s %llu / %llu [%s]", DEVICE ", $rwbs, $sector, $new_sector, $comm" },
	{ "block_touch_buffer block_dirty_buffer", "dev:u32 sector:u64 size:ulong",
	  "%d,%d sector=%llu size=%zu", DEVICE ", $sector, $size" },
	{ "block_plug", "comm:comm", "[%s]", NULL },
	{ "block_unplug", "nr_rq:s32 comm:comm", "[%s] %d", "$comm, $nr_rq" },

	{ "workqueue_queue_work", WORK " workqueue:string req_cpu:s32 cpu:s32",
	  "work struct=%p function=%ps workqueue=%s req_cpu=%d cpu=%d", NULL },
	{ "workqueue_activate_work", WORK, "work struct %p function=%ps ", NULL },
	{ "workqueue_execute_* sched_kthread_work_execute_*", WORK, "work struct %p: function %ps",
	  NULL },
	{ "workqueue_activate_work workqueue_execute_end", "work:pointer", "work struct %p", NULL },

	{ "contention_begin", "lock_addr:pointer flags:u32", "%p (flags=%s)",
	  "$lock_addr, __print_flags($flags, \"|\", {1, \"SPIN\"}, {2, \"READ\"}, {4, \"WRITE\"}, "
	  "{8, \"RT\"}, {16, \"PERCPU\"}, {32, \"MUTEX\"})" },
	{ "contention_end", "lock_addr:pointer ret:s32", "%p (ret=%d)", NULL },

	/* The reasons' numbers differ between kernels, so a reason stays a string. */
	{ "kfree_skb", PACKET " rx_sk:pointer protocol:u16 reason:string",
	  "skbaddr=%p rx_sk=%p protocol=%u location=%pS reason: %s",
	  "$skbaddr, $rx_sk, $protocol, $location, __get_str(reason)" },
	{ "kfree_skb", PACKET " protocol:u16 reason:string",
	  "skbaddr=%p protocol=%u location=%pS reason: %s",
	  "$skbaddr, $protocol, $location, __get_str(reason)" },
	{ "kfree_skb", PACKET " protocol:u16", "skbaddr=%p protocol=%u location=%pS",
	  "$skbaddr, $protocol, $location" },
	{ "page_fault_user page_fault_kernel", "address:ulong ip:ulong error_code:ulong",
	  "address=%ps ip=%ps error_code=0x%lx", NULL },

	{ "print bprint bputs", "ip:ulong buf:string", "%ps: %s", NULL },
	{ "raw_data", "id:u32 buf:string", "# %x buf: %s",
	  "$id, __print_hex(__get_dynamic_array(buf), __get_dynamic_array_len(buf))" },
	{ "raw_data", NULL, "# %x buf: %s", "$id, __print_hex($buf, 65535)" },
	{ "raw_data", NULL, "# %x %s", "$id, __print_hex($buf, 65535)" },
	{ "function", "ip:ulong parent_ip:ulong", " %ps <-- %ps", NULL },
	{ "function", NULL, "%ps <-%ps", "$ip, $parent_ip" },
	{ "function", NULL, "%ps(%s) <-%ps", "$ip, $arguments, $parent_ip" },
	{ "function", NULL, "%ps", "$ip" },
	{ "funcgraph_entry", "func:ulong depth:s32", "--> %ps (%d)", NULL },
	/* The kernel's format shows the depth in place of the overrun. */
	{ "funcgraph_exit", "func:ulong depth:s32 overrun:u32 " CALL_TIMES,
	  "<-- %ps (%d) (start: %llx  end: %llx) over: %d",
	  "$func, $depth, $calltime, $rettime, $depth" },

	/* The kernel does not print the latency tracers' events by their formats. */
	{ "timerlat", "seqnum:u32 context:s32 timer_latency:u64",
	  "seq:%u\\tcontext:%d\\ttimer_latency:%llu\\n", NULL },
	{ "timerlat", NULL, "#%u context %s timer_latency %llu ns",
	  "$seqnum, __print_symbolic($context, {0, \"irq\"}, {1, \"thread\"}, {2, \"user-ret\"}), "
	  "$timer_latency" },
	{ "osnoise",
	  "noise:u64 runtime:u64 max_sample:u64 hw_count:u32 nmi_count:u32 irq_count:u32 "
	  "softirq_count:u32 thread_count:u32",
	  "noise:%llu\\tmax_sample:%llu\\thw:%u\\tnmi:%u\\tirq:%u\\tsoftirq:%u\\tthread:%u\\n",
	  "$noise, $max_sample, " NOISE_COUNTS },
	{ "osnoise", NULL, "%llu %llu %s %llu %u %u %u %u %u",
	  "$runtime, $noise, $percent, $max_sample, " NOISE_COUNTS },
	{ "hwlat",
	  "duration:u64 outer_duration:u64 nmi_total_ts:u64 tv_sec:s64 tv_nsec:long nmi_count:u32 "
	  "seqnum:u32 count:u32",
	  "cnt:%u\\tts:%010llu.%010lu\\tinner:%llu\\touter:%llu\\tcount:%d\\tnmi-ts:%llu"
	  "\\tnmi-count:%u\\n",
	  "$seqnum, $tv_sec, $tv_nsec, $duration, $outer_duration, $count, $nmi_total_ts, "
	  "$nmi_count" },
	{ "hwlat", NULL, HWLAT_TEXT " count:%d", HWLAT_ARGUMENTS ", $count" },
	{ "hwlat", NULL, HWLAT_TEXT " count:%d nmi-count:%u",
	  HWLAT_ARGUMENTS ", $count, $nmi_count" },
	{ "hwlat", NULL, HWLAT_TEXT " count:%d nmi-total:%llu nmi-count:%u",
	  HWLAT_ARGUMENTS ", $count, $nmi_total_ts, $nmi_count" },
	{ "hwlat", NULL, HWLAT_TEXT, HWLAT_ARGUMENTS },
	{ "hwlat", NULL, HWLAT_TEXT " nmi-count:%u", HWLAT_ARGUMENTS ", $nmi_count" },
	{ "hwlat", NULL, HWLAT_TEXT " nmi-total:%llu nmi-count:%u",
	  HWLAT_ARGUMENTS ", $nmi_total_ts, $nmi_count" },
	{ "wakeup", TWO_TASKS, "%u:%u:%u  ==+ %u:%u:%u [%03u]", TWO_TASKS_ARGUMENTS },
	{ "wakeup", NULL, "%u:%3u:%s + [%03u] %u:%3u:%s %s", TWO_TASKS_WITH_LETTERS },
	{ "context_switch", TWO_TASKS, "%u:%u:%u  ==> %u:%u:%u [%03u]", TWO_TASKS_ARGUMENTS },
	{ "context_switch", NULL, "%u:%3u:%s ==> [%03u] %u:%3u:%s %s", TWO_TASKS_WITH_LETTERS },

	{ "kernel_stack", "size:s32 caller:callers", "", "" },
	{ "user_stack", "tgid:u32 caller:callers", "", "" },
};

static const struct field_type {
	const char *name;
	enum ks_element_type element; /* where a long has 8 bytes */
	enum ks_element_type element_32;
	uint32_t length;
} field_types[] = {
	{ "u8", KS_U8, KS_U8, 0 },
	{ "u16", KS_U16, KS_U16, 0 },
	{ "s16", KS_S16, KS_S16, 0 },
	{ "u32", KS_U32, KS_U32, 0 },
	{ "s32", KS_S32, KS_S32, 0 },
	{ "u64", KS_U64, KS_U64, 0 },
	{ "s64", KS_S64, KS_S64, 0 },
	{ "long", KS_S64, KS_S32, 0 },
	{ "ulong", KS_U64, KS_U32, 0 },
	{ "pointer", KS_POINTER, KS_POINTER, 0 },
	{ "arguments", KS_U64, KS_U32, 6 },
	{ "callers", KS_U64, KS_U32, 8 },
	{ "comm", KS_CHAR, KS_CHAR, 16 },
	{ "rwbs", KS_CHAR, KS_CHAR, 10 },
	{ "string", KS_CHAR, KS_CHAR, KS_DYNAMIC_LENGTH },
};

bool ks_matches_name(const char *patterns, const char *name)
{
	for (struct ks_slice rest = ks_slice_of(patterns); !ks_slice_is_empty(rest);) {
		struct ks_slice word = ks_slice_take_word(&rest);
		char pattern[MAX_WORD_SIZE + 1] = "";

		memcpy(pattern, word.start, KS_MIN(ks_slice_size(word), MAX_WORD_SIZE));
		if (fnmatch(pattern, name, 0) == 0)
			return true;
		ks_slice_skip_blanks(&rest);
	}
	return false;
}

const struct ks_layout_row *ks_next_layout(const struct ks_layout_row *row, const char *name)
{
	for (row = row ? row + 1 : rows; row < rows + KS_COUNT(rows); row++)
		if (ks_matches_name(row->names, name))
			return row;
	return NULL;
}

/* False at the end of the list. */
static bool take_field(struct ks_slice *fields, struct ks_slice *name, struct ks_slice *type)
{
	ks_slice_skip_blanks(fields);
	*name = ks_slice_take_name(fields);
	ks_slice_take(fields, ":");
	*type = ks_slice_take_name(fields);
	return !ks_slice_is_empty(*name);
}

void ks_layout_print_format(const struct ks_layout_row *row, struct ks_buffer *out)
{
	struct ks_slice name, type;

	if (!*row->text)
		return;
	ks_buffer_printf(out, "\"%s\"%s", row->text, row->arguments ? ", " : "");
	for (const char *at = row->arguments; at && *at; at++) {
		if (*at == '$')
			ks_buffer_puts(out, "REC->");
		else
			ks_buffer_putc(out, *at);
	}
	for (struct ks_slice rest = ks_slice_of(row->arguments ? "" : row->fields);
	     take_field(&rest, &name, &type);)
		ks_buffer_printf(out,
				 ks_slice_is(type, "string") ? ", __get_str(%.*s)" : ", REC->%.*s",
				 KS_SLICE_ARGUMENTS(name));
}

struct ks_error *ks_layout_build(const struct ks_layout_row *row, struct ks_catalog *catalog,
				 const struct ks_input *input, const char *system, const char *name,
				 const struct ks_event_type **type)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	struct ks_field_description fields[MAX_ROW_FIELDS];
	struct ks_type_description description = { input, system, name, .fields = fields };
	struct ks_slice rest = ks_slice_of(row->fields);
	struct ks_slice field_name, type_name;
	KS_AUTOBUFFER format = { 0 };

	while (take_field(&rest, &field_name, &type_name)) {
		struct ks_field_description *field = &fields[description.field_count++];
		const struct field_type *found = field_types;

		while (!ks_slice_is(type_name, found->name))
			found++;
		KS_TRY_ALLOC(field->name = ks_arena_string(&arena, field_name.start,
							   ks_slice_size(field_name)));
		field->element = input->long_size == 8 ? found->element : found->element_32;
		field->length = found->length;
	}
	ks_layout_print_format(row, &format);
	description.print_format = ks_buffer_string(&format);
	KS_TRY(ks_buffer_check(&format));
	return ks_build_event_type(catalog, &description, type);
}
