"""Markdown tables, printed a row at a time."""


def print_header(*headings):
    print(f"\n| {' | '.join(headings)} |\n" + "|---" * len(headings) + "|")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def outcomes_of(summary):
    """A campaign's outcomes, with the reasons for those that did not land."""
    outcomes = ", ".join(f"{n} {name}" for name, n in summary["outcomes"].items() if n)
    reasons = ", ".join(f"`{reason}`" for reason in summary["reasons"] if reason)
    return f"{outcomes} ({reasons})" if reasons else outcomes
