"""Words for messages and tables."""


def printable(text: str) -> str:
    """Escapes whatever could move the cursor, end a line or turn the writing direction."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
