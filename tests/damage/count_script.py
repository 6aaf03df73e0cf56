"""A kstrace script that asks for all there is to each event, and prints their number."""

events = 0


def trace_unhandled(name, context, fields, sample):
    assert isinstance(context.text, str)
    process_event(sample)


def process_event(sample):
    global events
    events += 1


def trace_end():
    print(events)
