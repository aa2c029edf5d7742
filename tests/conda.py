"""Installs packages from conda-forge: python -m tests.conda PREFIX PLATFORM SPEC...

An empty PLATFORM means this machine's. This is a process of its own because rattler's threads can crash Python
while it shuts down.
"""

import asyncio
import os
import sys

import rattler


async def install(prefix, platform, *specs):
    target = rattler.Platform(platform) if platform else rattler.Platform.current()
    system = [] if platform else rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, platforms=[target, "noarch"], virtual_packages=system)
    await rattler.install(records, prefix, platform=target, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    os._exit(0)  # skips that shutdown
