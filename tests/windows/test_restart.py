"""Restarting the sealed build on Windows."""

from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from dsh_patcher.restart.outcome import State, log_file
from dsh_patcher.waiting import wait_for
from tests.hosts.restarting import add_plugin, reconnect

# Leaves a mark when DSH ends in good order, which it does not when it is killed.
WITNESS = (
    "export function apply(ctx) { ctx.effect(() => () => fs.appendFileSync(new URL('ends', import.meta.url), 'x')) }"
)


def test_the_agent_restarts_then_a_terminal_does_and_uninstall_leaves_nothing(windows):
    plugin = add_plugin(windows, WITNESS)
    windows.rows[-1]["insert"][0]["name"] = windows.prefix.windows_path(plugin)
    windows.boot()
    (first,) = windows.pids()
    chat = windows.chat(DEEPSEEK_ROUTE)
    refused = windows.shell(chat, "dsh-patcher --restart")
    assert (
        "which this DSH has not loaded" in refused and f"`dsh-patcher --restart --pid {first}` in a terminal" in refused
    )

    windows.install()
    assert "healthy" in windows.run("--restart", seconds=300)
    reconnect(windows)
    (second,) = windows.pids()
    ends = plugin.with_name("ends")
    ends.unlink(missing_ok=True)

    said = windows.shell(windows.chat(DEEPSEEK_ROUTE), "dsh-patcher --restart", seconds=300)
    assert "scheduled" in said, said
    record = windows.home.ours / "restart.json"
    wait_for(lambda: State.UNDER_WAY not in record.read_text(), 300, "the verdict")
    assert State.HEALTHY in record.read_text() and ends.read_text() == "x"
    reconnect(windows)
    assert windows.pids() not in ([first], [second]) and windows.paste_works(windows.chat(DEEPSEEK_ROUTE))
    assert windows.client.url.partition("token=")[2] not in log_file(windows.home).read_text("utf-8")

    windows.run("uninstall")
    assert not log_file(windows.home).exists() and windows.chat(DEEPSEEK_ROUTE).say()
