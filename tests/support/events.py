"""The kernel's common events. Their fields are those of Linux 6.12, or the ones that tests need."""

from .formats import EventFormat

_STATES = ", ".join(f'{{ {1 << bit:#x}, "{letter}" }}' for bit, letter in enumerate("SDTtXZPI"))
_STACK_PRINT = (
    '"'
    + "\\t=> %ps\\n" * 8
    + '"'
    + "".join(f", (void *)REC->caller[{index}]" for index in range(8))
)

SCHED_SWITCH = EventFormat(
    "sched:sched_switch",
    "char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state;"
    "char next_comm[16]; pid_t next_pid; int next_prio",
    '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> '
    'next_comm=%s next_pid=%d next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, '
    f'(REC->prev_state & 0xff) ? __print_flags(REC->prev_state & 0xff, "|", {_STATES}) : "R", '
    'REC->prev_state & 0x100 ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio',
)
_WAKEUP_FIELDS = "char comm[16]; pid_t pid; int prio; int target_cpu"
SCHED_WAKING = EventFormat("sched:sched_waking", _WAKEUP_FIELDS)
SCHED_WAKEUP = EventFormat("sched:sched_wakeup", _WAKEUP_FIELDS)
SCHED_WAKEUP_NEW = EventFormat("sched:sched_wakeup_new", _WAKEUP_FIELDS)
# Older kernels have `success` before `target_cpu`.
SCHED_WAKEUP_WITH_SUCCESS = EventFormat(
    "sched:sched_wakeup", "char comm[16]; pid_t pid; int prio; int success; int target_cpu"
)
SCHED_PROCESS_FORK = EventFormat(
    "sched:sched_process_fork",
    "char parent_comm[16]; pid_t parent_pid; char child_comm[16]; pid_t child_pid",
)
SCHED_PROCESS_EXEC = EventFormat(
    "sched:sched_process_exec", "__data_loc char[] filename; pid_t pid; pid_t old_pid"
)
PROCESS_EXIT = EventFormat("sched:sched_process_exit", "char comm[16]; pid_t pid; int prio")
MIGRATE = EventFormat(
    "sched:sched_migrate_task", "char comm[16]; pid_t pid; int prio; int orig_cpu; int dest_cpu"
)
TASK_RENAME = EventFormat(
    "task:task_rename", "pid_t pid; char oldcomm[16]; char newcomm[16]; short oom_score_adj"
)

SYS_ENTER = EventFormat("raw_syscalls:sys_enter", "long id; unsigned long args[6]")
SYS_EXIT = EventFormat("raw_syscalls:sys_exit", "long id; long ret")

IRQ_ENTRY = EventFormat("irq:irq_handler_entry", "int irq; __data_loc char[] name")
IRQ_EXIT = EventFormat("irq:irq_handler_exit", "int irq; int ret")
SOFTIRQ_RAISE = EventFormat("irq:softirq_raise", "unsigned int vec")
SOFTIRQ_ENTRY = EventFormat(
    "irq:softirq_entry",
    "unsigned int vec",
    '"vec=%u [action=%s]", REC->vec, '
    '__print_symbolic(REC->vec, { 0, "HI" }, { 1, "TIMER" }, { 2, "NET_TX" }, { 3, "NET_RX" })',
)
SOFTIRQ_EXIT = EventFormat("irq:softirq_exit", "unsigned int vec")
TIMER_ENTRY = EventFormat("irq_vectors:local_timer_entry", "int vector")
TIMER_EXIT = EventFormat("irq_vectors:local_timer_exit", "int vector")

_REQUEST = "dev_t dev; u64 sector; unsigned int nr_sector; char rwbs[8]"
BLOCK_ISSUE = EventFormat("block:block_rq_issue", _REQUEST)
BLOCK_REQUEUE = EventFormat("block:block_rq_requeue", _REQUEST)
BLOCK_COMPLETE = EventFormat("block:block_rq_complete", f"{_REQUEST}; int error")

LOCK_BEGIN = EventFormat("lock:contention_begin", "void * lock_addr; unsigned int flags")
LOCK_END = EventFormat("lock:contention_end", "void * lock_addr; int ret")
WORK_QUEUE = EventFormat("workqueue:workqueue_queue_work", "void * work; void * function")
WORK_START = EventFormat("workqueue:workqueue_execute_start", "void * work; void * function")
WORK_END = EventFormat("workqueue:workqueue_execute_end", "void * work; void * function")
CPU_IDLE = EventFormat("power:cpu_idle", "u32 state; u32 cpu_id")
CPU_FREQUENCY = EventFormat("power:cpu_frequency", "u32 state; u32 cpu_id")
DROP = EventFormat(
    "skb:kfree_skb",
    "void * location; unsigned short protocol; int reason",
    '"protocol=%u location=%pS reason: %s", REC->protocol, REC->location, '
    '__print_symbolic(REC->reason, { 3, "NO_SOCKET" }, { 8, "NETFILTER_DROP" })',
)
_FAULT_FIELDS = "unsigned long address; unsigned long ip; unsigned long error_code"
USER_FAULT = EventFormat("exceptions:page_fault_user", _FAULT_FIELDS)
KERNEL_FAULT = EventFormat("exceptions:page_fault_kernel", _FAULT_FIELDS)

KERNEL_STACK = EventFormat(
    "ftrace:kernel_stack", "int size; unsigned long caller[8]", _STACK_PRINT, elastic=True
)
USER_STACK = EventFormat(
    "ftrace:user_stack", "unsigned int tgid; unsigned long caller[8]", _STACK_PRINT
)
PRINT = EventFormat(
    "ftrace:print", "unsigned long ip; char buf[]", '"%ps: %s", (void *)REC->ip, REC->buf'
)
BPRINT = EventFormat(
    "ftrace:bprint",
    "unsigned long ip; const char * fmt; u32 buf[]",
    '"%ps: %s", (void *)REC->ip, REC->fmt',
)
FUNCGRAPH_ENTRY = EventFormat(
    "ftrace:funcgraph_entry",
    "unsigned long func; int depth",
    '"--> %ps (%d)", (void *)REC->func, REC->depth',
)
FUNCGRAPH_EXIT = EventFormat(
    "ftrace:funcgraph_exit",
    "unsigned long func; int depth; unsigned int overrun;"
    "unsigned long long calltime; unsigned long long rettime",
    '"<-- %ps (%d) (start: %llx  end: %llx) over: %d", (void *)REC->func, REC->depth, '
    "REC->calltime, REC->rettime, REC->depth",
)

# Not the kernel's: an event for tests that only need to tell records apart.
TICK = EventFormat("test:tick", "int n")


def kernel_stack(*ips):
    return KERNEL_STACK(size=len(ips), caller=ips)


def user_stack(*ips, tgid=0):
    return USER_STACK(tgid=tgid, caller=ips)
