"""From sub-crack boxes to whole cracks, with their centre lines and widths."""
