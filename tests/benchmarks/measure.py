"""How fast and how accurate `measure` is, beside pixelmatch and odiff: python -m tests.benchmarks.measure [--tuning]

Pictures are rendered once, into .cache/corpus.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from PIL import Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL
from tests import pages, releases
from tests.machine import Machine
from tests.pages import corpus

WIDTHS = (1280, 390)  # of the right pages
ODIFF_FOUND = 22  # its exit code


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


def odiff(first, second):
    """Whether it finds a difference, and its seconds of CPU."""
    program = releases.npm_package("@odiff/linux-x64", "4.5.0") / "odiff"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([program, "--antialiasing", first, second], capture_output=True)
    assert done.returncode in (0, ODIFF_FOUND), done
    return done.returncode == ODIFF_FOUND, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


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

    def peers(self):
        """At one scale: defects found, right JPEG pages flagged, and median CPU from files and from pixels."""
        pixelmatch = (releases.npm_package("pixelmatch", "8.0.0") / "index.js").as_uri()
        spoiled, right = self.pairs("1x")[0], self.pairs("1x JPEG")[1]
        results, from_jpeg = corpus.measure(spoiled, pixelmatch), corpus.measure(right, pixelmatch)
        timed = [each for each in results if "seconds" in each["pixelmatch"]]
        by_odiff = [odiff(*pair) for pair in spoiled]
        return {
            "measure": [
                sum(corpus.finds(result, defect) for result, (*_, defect) in zip(results, self.cases, strict=True)),
                sum(each["verdict"] != "same" for each in from_jpeg),
                median(each["decoding"] + each["seconds"] for each in timed),
                median(each["seconds"] for each in timed),
            ],
            "pixelmatch": [
                sum(each["pixelmatch"]["pixels"] > 0 for each in results),
                sum(each["pixelmatch"]["pixels"] > 0 for each in from_jpeg),
                median(each["decoding"] + each["pixelmatch"]["seconds"] for each in timed),
                median(each["pixelmatch"]["seconds"] for each in timed),
            ],
            "odiff": [
                sum(found for found, _ in by_odiff),
                sum(odiff(*pair)[0] for pair in right),
                median(seconds for _, seconds in by_odiff),
            ],
        }


def rows():
    """Name, figure and the most that is allowed, on the held-out pages."""
    with pages.open_chromium() as browser, tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(browser, corpus.HELD_OUT)
        exact, peers = benchmark.accuracy("1x"), benchmark.peers()
        right = corpus.measure([pair for name in list(corpus.CONDITIONS)[1:] for pair in benchmark.pairs(name)[1]])
        renders = [benchmark.corpus.render("shop", 2, css=css)[0] for css in ("", "h5 { visibility: hidden }")]
        long = [stacked(path, Path(folder) / path.name) for path in renders]
        (large,), memory = corpus.measure([long]), memory_of_six_calls(*long)
    return [
        ("measure: share of defects missed", 1 - exact["Found"] / exact["Defects"], 0.02),
        ("measure: share of defects in over 5 lines", 1 - exact["In at most 5 lines"] / exact["Defects"], 0.05),
        ("measure: defects with an invented colour", exact["Invented colours"], 0),
        ("measure: false lines to a right page", sum(len(each["differences"]) for each in right) / len(right), 0.333),
        ("measure: CPU from files, against pixelmatch's", peers["measure"][2] / peers["pixelmatch"][2], 2),
        ("measure a 52-megapixel pair, s of CPU", large["seconds"], 15),
        ("measure six such pairs at once: DSH's peak memory, MB", memory, 1500),
    ]


def main():
    with pages.open_chromium() as browser:
        benchmark = Benchmark(browser, corpus.TUNING if "--tuning" in sys.argv else corpus.HELD_OUT)
        print("Found, right JPEG pages flagged, median seconds of CPU from files, and from pixels")
        for program, figures in benchmark.peers().items():
            print(f"{program}: {', '.join(str(round(figure, 3)) for figure in figures)}", flush=True)
        for condition in corpus.CONDITIONS:
            print(f"Design at {condition}: {benchmark.accuracy(condition)}", flush=True)


if __name__ == "__main__":
    main()
