"""Where and why the kernel drops network packets.

Linux gives reasons since 5.17. Their names are those of the kernel that made the trace.

Needs: skb:kfree_skb.
"""

from __future__ import annotations

from collections import Counter

import kstrace
from kstrace.analysis import Analysis, Column, Row, counted, largest_first

PROTOCOLS = {0: "none", 0x0800: "IPv4", 0x0806: "ARP", 0x8100: "VLAN", 0x86DD: "IPv6"}
KEYS = ["reason", "function", "protocol"]

analysis = Analysis(__doc__, keys=KEYS, measures=[Column("count", "count")])
options = analysis.parse_options()
analysis.require_fields("skb:kfree_skb", "location protocol")
trace_header, trace_lost = analysis.trace_header, analysis.trace_lost

drops: Counter[tuple[str, str, int]] = Counter()


def skb__kfree_skb(event: kstrace.Event) -> None:
    reason = event.label("reason") or str(event["reason"]) if "reason" in event.fields else None
    function = kstrace.current().symbol(event["location"]) or hex(event["location"])
    drops[reason or "[unknown]", function, event["protocol"]] += 1


def trace_end() -> None:
    if not drops and not analysis.accepts_none("dropped packets", "skb:kfree_skb"):
        record = ["kstrace script record packet-drops", "trace-cmd record -e skb:kfree_skb"]
        analysis.fail_for_lack_of("dropped packets (skb:kfree_skb)", record)
    by_reason: Counter[str] = Counter()
    places: list[Row] = []
    for (reason, function, number), count in drops.items():
        by_reason[reason] += count
        protocol = PROTOCOLS.get(number, f"{number:#06x}")
        places.append({**dict(zip(KEYS, (reason, function, protocol))), "count": count})
    reasons = [{"reason": reason, "count": count} for reason, count in by_reason.most_common()]
    places, total = largest_first(places, "count"), sum(drops.values())
    if options.json:
        analysis.print_json({"count": total, "reasons": reasons, "functions": places})
        return
    print(f"{counted(total, 'packet')} dropped\n")
    columns = [Column(key, key) for key in (*KEYS, "count")]
    analysis.print_table("By reason", [columns[0], columns[-1]], reasons)
    analysis.print_table("By function", columns, places)
    analysis.print_caveats()
