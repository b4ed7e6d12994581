"""Draws the whole-job times as SVG."""

WIDTH = 640
LABELS = 100
LONGEST_BAR = 400
ROW = 52
BAR = 18


def bars(times: dict[str, tuple[float, float]]) -> str:
    """Takes Tiepoint's and COLMAP's seconds for each work, and draws them to one scale."""
    per_second = LONGEST_BAR / max(map(max, times.values()))
    height = ROW * len(times) + 12
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for row, (name, (own, peer)) in enumerate(times.items()):
        top = 12 + row * ROW
        lines.append(f'<text x="8" y="{top + BAR + 5}">{name}</text>')
        for y, seconds, label, colour in (
            (top, peer, f"COLMAP {peer:.1f} s", "#a0a7b0"),
            (top + BAR + 2, own, f"Tiepoint {own:.2f} s", "#0b6bcb"),
        ):
            width = seconds * per_second
            lines += [
                f'<rect x="{LABELS}" y="{y}" width="{width:.1f}" height="{BAR}" fill="{colour}"/>',
                f'<text x="{LABELS + width + 6:.1f}" y="{y + 14}">{label}</text>',
            ]
    return "\n".join([*lines, "</svg>\n"])
