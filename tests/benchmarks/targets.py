"""The most that each figure of commands.py and crowd.py may be.

A time is what an idle machine measures, plus about a fifth: runs differ by up to a tenth. docs/measurements.md has the
figures. Lower a target when its figure falls.
"""

MOST = {
    # In cold boots of the oldest DSH.
    "first install": 0.34,
    "rerun": 0.17,
    "restart downtime": 1.25,
    "whole restart less its watch": 5.3,
    # Limits that follow from the design, and not from a measurement.
    "peak memory of a first install, MB": 100,
    "install with 200 routes / with 20": 10,
    "a call after 200 turns / after 20": 10,
    "six 100-megapixel calls at once: peak memory, MB": 1500,
    "twenty 12-megapixel calls at once: slowest small call, s": 3,
}
