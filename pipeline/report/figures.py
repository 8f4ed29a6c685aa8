"""The page's figures. A row keeps one colour in all of them."""

from collections.abc import Mapping, Sequence

from pipeline.analytical import transit
from pipeline.analytical.roofline import PRECISIONS, peak_flops_per_s
from pipeline.devices import SCHEDULERS
from pipeline.prediction import Result
from pipeline.prediction.wording import duration, ratio
from pipeline.report.chart import Axis, Chart, log_axis, short_number
from pipeline.report.curves import Curves
from pipeline.trace import Profile
from pipeline.workload import WARP_LANES

Rows = Mapping[str, Result]

_LARGEST_INTENSITY = 1e4  # where a row that moves nothing to or from DRAM is drawn


def colour(name: str, rows: Rows) -> str:
    return f"c{list(rows).index(name)}"


def roofline_chart(rows: Rows) -> Chart:
    """For the first row's GPU. With no floating point, threads' instructions stand for FLOPs."""
    first = next(iter(rows.values()))
    device, shown = first.device, {name: row for name, row in rows.items() if row.gpu == first.gpu}
    used = [p for p in PRECISIONS if any(row.counts[f"flops_{p}"] for row in shown.values())]
    if used:
        unit, roofs = "FLOP", {p.upper(): peak_flops_per_s(device, p, first.sms) for p in used}
        work = {name: sum(row.counts[f"flops_{p}"] for p in used) for name, row in shown.items()}
    else:
        issue = SCHEDULERS * WARP_LANES * first.sms * device.clock_hz
        unit, roofs = "instructions", {"issue": issue}
        work = {n: row.counts["warp_instructions"] * WARP_LANES for n, row in shown.items()}
    points = {
        name: (
            min(work[name] / max(row.counts["dram_bytes"], 1), _LARGEST_INTENSITY),
            work[name] / row.time_s,
        )
        for name, row in shown.items()
        if work[name]
    }
    bandwidth = device.dram_bytes_per_s
    ridges = [peak / bandwidth for peak in roofs.values()]
    x = log_axis(f"{unit} per DRAM byte", [*ridges, *(x for x, _ in points.values())], margin=5)
    heights = [x.low * bandwidth, *roofs.values(), *(y for _, y in points.values())]
    chart = Chart("Roofline", x, log_axis(f"{unit} per second", heights, margin=2))
    for (label, peak), ridge in zip(roofs.items(), ridges, strict=True):
        chart.line([(x.low, x.low * bandwidth), (ridge, peak), (x.high, peak)], "guide")
        chart.note((x.high, peak), f"{label} peak, {short_number(peak)}", "end")
    middle = (x.low * min(ridges)) ** 0.5
    room = x.share(middle) > 0.22  # for the label, left of the slope
    slope = f"DRAM, {short_number(bandwidth)}B/s"
    chart.note((middle, middle * bandwidth), slope, "end" if room else "start", below=not room)
    for name, (intensity, rate) in points.items():
        style = colour(name, rows)
        chart.line([(intensity, work[name] / end_s) for end_s in rows[name].interval_s], style)
        chart.dot((intensity, rate), style, f"{name}: {short_number(rate)} {unit} per second")
    if cached := [point for point in points.values() if point[0] == _LARGEST_INTENSITY]:
        chart.note(max(cached), "stays in cache", "end")
    return chart


def transit_chart(rows: Rows) -> Chart:
    """Supply rises from the left, and demand from the right."""
    curves = {
        name: transit.curves(_busiest(row.profiles), row.device) for name, row in rows.items()
    }
    warps = max(one.threads for one in curves.values())
    highest = max(
        min(max(one.supply(one.threads), one.demand(one.threads)), 3 * one.throughput)
        for one in curves.values()
    )
    chart = Chart(
        "Transit",
        Axis("warps of an SM that wait for memory; the rest compute", 0, warps),
        Axis("memory requests per cycle", 0, 1.15 * highest),
    )
    for name, one in curves.items():
        style, steps = colour(name, rows), [one.threads * step / 256 for step in range(257)]
        supply = [(waiting, one.supply(waiting)) for waiting in steps]
        demand = [(waiting, one.demand(one.threads - waiting)) for waiting in steps]
        for points, kind in ((supply, ""), (demand, " dashed")):
            chart.line([point for point in points if point[1] <= chart.y.high], style + kind)
        chart.dot((one.waiting, one.throughput), style, f"{name}: {one.bound}-bound")
        if len(rows) <= 2:
            side = "end" if one.waiting > warps / 2 else "start"
            chart.note((one.waiting, one.throughput), f"{one.bound}-bound", side)
    return chart


def _busiest(profiles: Sequence[Profile]) -> Profile:
    return max(profiles, key=lambda one: one.counts.warp_instructions * one.launch.repeat)


def curves_chart(title: str, curves: Curves, rows: Rows, proportional: bool = False) -> Chart:
    """`proportional` adds the line along which speedup is in proportion to the other axis."""
    series = {name: samples for name, samples in curves.series.items() if name in rows}
    across = sorted({sample.at for samples in series.values() for sample in samples})
    ends = [end for samples in series.values() for sample in samples for end in sample.interval]
    ideal = [(at, at / across[0]) for at in across] if proportional else []
    label = _short_time if curves.is_time else lambda value: f"{short_number(value)}×"
    chart = Chart(
        title,
        log_axis(curves.across, across, margin=1.1, ticks=across),
        log_axis(curves.up, [*ends, *(value for _, value in ideal)], label=label),
    )
    for name, samples in series.items():
        chart.band([s.at for s in samples], [s.interval for s in samples], colour(name, rows))
    if ideal:
        chart.line(ideal, "guide dashed")
    marked = set()
    for name, samples in series.items():
        chart.line([(sample.at, sample.value) for sample in samples], colour(name, rows))
        for sample in samples:
            words = (duration if curves.is_time else ratio)(sample.value, sample.interval)
            tip = f"{name} at {sample.at:,.0f}: {words} {sample.mark}".strip()
            chart.dot(
                (sample.at, sample.value), colour(name, rows) + " ring" * bool(sample.mark), tip
            )
            if sample.mark and sample.mark not in marked:
                marked.add(sample.mark)
                chart.note((sample.at, sample.value), sample.mark, "end")
    return chart


def _short_time(time_s: float) -> str:
    number, unit = duration(time_s).replace(",", "").split()
    return f"{float(number):g} {unit}"
