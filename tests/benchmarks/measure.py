"""How fast and how accurate `measure` is, beside pixelmatch and odiff: python -m tests.benchmarks.measure [--tuning]

Pictures are rendered once, into .cache/corpus.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path
from statistics import mean, median

from PIL import Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL
from tests import pages, releases
from tests.machine import Machine
from tests.pages import corpus

WIDTHS = (1280, 390)  # of the right pages
BY_EYE = ("1x", "1x JPEG", "2x JPEG")  # the designs that a page built by eye is measured against
THRESHOLDS = (0, 0.02, 0.05, 0.1, 0.2)  # that each peer is tried with on a JPEG
WINDOW = 16  # px: pixelmatch can count in the worst square of this side


def memory_of_six_calls(first, second):
    """DSH's peak memory, in MB, while six conversations measure one pair at once."""
    call = Reply(tool=TOOL, arguments={"image_path": str(first), "compare_with": [str(second)], "measure": True})
    with tempfile.TemporaryDirectory(dir=releases.CACHE, prefix="run-") as name:
        folder = Path(name)
        with Machine(releases.copy_of(releases.NEWEST, folder / "dsh"), folder / "user") as machine:
            machine.add_route()
            machine.install()
            machine.boot()
            machine.text.script = lambda request: Reply("Done.") if request.tool_results else call
            for session in [machine.chat().session for _ in range(6)]:
                machine.client.prompt(session, "Measure.")
            peak = 0
            while any(session["running"] for session in machine.client.sessions()):
                peak = max(peak, machine.dsh.process.memory_info().rss / 1e6)
                time.sleep(0.05)
            results = [result for request in machine.text.requests for result in request.tool_results]
            assert len(results) == 6 and all("region=" in result for result in results), results
    return peak


def stacked(path, target):
    """52 megapixels of one picture, repeated."""
    picture, page = Image.open(path), Image.new("RGB", (2560, 20300))
    for top in range(0, page.height, picture.height):
        page.paste(picture, (0, top))
    page.save(target, compress_level=1)
    return target


def odiff(pairs, thresholds):
    """For each pair: how many pixels differ at each threshold, and the seconds of CPU."""
    program = releases.npm_package("@odiff/linux-x64", "4.5.0") / "odiff"

    def count(pair, threshold):
        command = [program, "--parsable-stdout", "--fail-on-layout", f"--threshold={threshold}", *pair]
        printed = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        return float("inf") if printed == "layout" else int(printed.partition(";")[0])

    for pair in pairs:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        counts = [count(pair, threshold) for threshold in thresholds]
        yield {
            "counts": counts,
            "decoding": 0,
            "seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before,
        }


def pixelmatch(pairs, thresholds):
    """The same. With several thresholds, each is tried on the whole picture and on its worst square."""
    module = (releases.npm_package("pixelmatch", "8.0.0") / "index.js").as_uri()
    windows = [{}, {"windowSize": WINDOW}] if len(thresholds) > 1 else [{}]
    settings = [{"threshold": threshold, "includeAA": True, **window} for threshold in thresholds for window in windows]
    return corpus.run_script("pixelmatch.js", pairs, module, json.dumps(settings))


def most_found(spoiled, right):
    """How many defects a peer flags at its best setting, when it may ignore as many pixels as any right page has."""
    allowed = [max(counts) for counts in zip(*(each["counts"] for each in right), strict=True)]
    return max(sum(each["counts"][setting] > most for each in spoiled) for setting, most in enumerate(allowed))


class Benchmark:
    def __init__(self, browser, names):
        (folder := releases.CACHE / "corpus").mkdir(exist_ok=True)
        self.corpus, self.names = corpus.Corpus(browser, folder), names
        cases = [
            (name, self.corpus.spoiled(name, kind, seed)) for name in names for seed in (0, 1) for kind in corpus.KINDS
        ]
        self.cases = [(name, *spoiled) for name, spoiled in cases if spoiled]

    def pairs(self, condition):
        """Each page with its design: those with a defect, and the right ones."""
        design = self.corpus.design
        right = [(design(name, "1x", width), design(name, condition, width)) for name in self.names for width in WIDTHS]
        return [(page, design(name, condition)) for name, page, _ in self.cases], right

    def accuracy(self, condition):
        spoiled, right = map(corpus.measure, self.pairs(condition))
        judged = [(result, defect) for result, (*_, defect) in zip(spoiled, self.cases, strict=True)]
        errors = [corpus.colour_error(*each) for each in judged if each[1].get("colours")]
        given = [error for error in errors if error is not None]
        return {
            "Defects": len(judged),
            "Found": sum(corpus.finds(*each) for each in judged),
            "In at most 5 lines": sum(len(result["differences"]) <= 5 for result in spoiled),
            "Invented colours": sum(corpus.invents_colour(*each) for each in judged),
            "Colours changed, given, within 8": f"{len(errors)}, {len(given)}, {sum(error <= 8 for error in given)}",
            "Right pages": len(right),
            "False lines on them": sum(len(each["differences"]) + (each["verdict"] == "unaligned") for each in right),
            "Median CPU, s": round(median(result["decoding"] + result["seconds"] for result in spoiled), 3),
        }

    @cached_property
    def accuracies(self):
        return {condition: self.accuracy(condition) for condition in corpus.CONDITIONS}

    @cached_property
    def times(self):
        """Median seconds of CPU from files and from pixels, on the pairs of one size, with the peers at threshold 0."""
        pairs = [pair for pair in self.pairs("1x")[0] if Image.open(pair[0]).size == Image.open(pair[1]).size]
        runs = {"measure": corpus.measure(pairs), "pixelmatch": pixelmatch(pairs, [0]), "odiff": [*odiff(pairs, [0])]}
        return {
            program: (
                median(each["decoding"] + each["seconds"] for each in run),
                median(each["seconds"] for each in run),
            )
            for program, run in runs.items()
        }

    def found_by(self, peer):
        """The defects that it flags against a PNG and against a JPEG, while it flags no right page."""
        return [
            most_found(*(list(peer(pairs, thresholds)) for pairs in self.pairs(condition)))
            for condition, thresholds in (("1x", [0]), ("1x JPEG", THRESHOLDS))
        ]

    @cached_property
    def by_eye(self):
        """For pages built by eye: the seconds of CPU for each two megapixels of the page, or for a smaller page."""
        pairs = {"six moved cards, 1x JPEG": self.corpus.moved_cards()}
        for name in self.names:
            pairs |= {f"{name}, {each}": (self.corpus.by_eye(name), self.corpus.design(name, each)) for each in BY_EYE}
        return {
            name: result["seconds"] / max(1, result["sizes"][0]["width"] * result["sizes"][0]["height"] / 2e6)
            for name, result in zip(pairs, corpus.measure(list(pairs.values())), strict=True)
        }


def rows():
    """Name, figure and the most that is allowed, on the held-out pages."""
    with pages.open_chromium() as browser, tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(browser, corpus.HELD_OUT)
        accuracies, times, by_eye = benchmark.accuracies.values(), benchmark.times, benchmark.by_eye
        renders = [benchmark.corpus.render("shop", 2, css=css)[0] for css in ("", "h5 { visibility: hidden }")]
        long = [stacked(path, Path(folder) / path.name) for path in renders]
        (large,), memory = corpus.measure([long]), memory_of_six_calls(*long)
    missed = [1 - each["Found"] / each["Defects"] for each in accuracies]
    wordy = max(1 - each["In at most 5 lines"] / each["Defects"] for each in accuracies)
    false_lines = mean(each["False lines on them"] / each["Right pages"] for each in list(accuracies)[1:])
    return [
        ("measure: share of defects missed, against a 1x PNG", missed[0], 0.02),
        ("measure: the same, against the worst other design", max(missed[1:]), 0.035),
        ("measure: share of defects in over 5 lines, at worst", wordy, 0.05),
        ("measure: defects with an invented colour", sum(each["Invented colours"] for each in accuracies), 0),
        ("measure: false lines to a right page, across scales or from a JPEG", false_lines, 0.333),
        ("measure: CPU from files, against pixelmatch's", times["measure"][0] / times["pixelmatch"][0], 2),
        ("measure: the slowest page built by eye, s of CPU for two megapixels", max(by_eye.values()), 5),
        ("measure a 52-megapixel pair, s of CPU", large["seconds"], 15),
        ("measure six such pairs at once: DSH's peak memory, MB", memory, 1500),
    ]


def main():
    with pages.open_chromium() as browser:
        benchmark = Benchmark(browser, corpus.TUNING if "--tuning" in sys.argv else corpus.HELD_OUT)
        for condition, figures in benchmark.accuracies.items():
            print(f"Design at {condition}: {figures}", flush=True)
        for name, seconds in sorted(benchmark.by_eye.items(), key=lambda item: -item[1]):
            print(f"Built by eye, {name}: {seconds:.1f} s of CPU for two megapixels", flush=True)
        for program, (from_files, from_pixels) in benchmark.times.items():
            print(f"{program}: {from_files:.3f} s of CPU from files, {from_pixels:.3f} s inside the program")
        for peer in (pixelmatch, odiff):
            print(f"{peer.__name__}: defects flagged against a PNG and a JPEG: {benchmark.found_by(peer)}", flush=True)


if __name__ == "__main__":
    main()
