"""Markdown tables, printed a row at a time."""


def print_header(*headings):
    print(f"\n| {' | '.join(headings)} |\n" + "|---" * len(headings) + "|")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
