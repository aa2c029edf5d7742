"""Restarts DSH: `command` checks it (`preflight`, `trial`), and a detached `worker` stops it and runs `startup`."""
