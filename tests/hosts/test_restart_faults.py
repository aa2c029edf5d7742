"""What happens when DSH passes the checks, and then fails after the stop."""

import os
import signal
import socket

from dsh_patcher.dsh.processes import listening, servers
from dsh_patcher.files.pids import alive
from dsh_patcher.restart.outcome import last_restart, log_file
from dsh_patcher.waiting import wait_for
from tests.hosts.restarting import add_plugin, advised_command, chats, free_port, only_dsh, set_rows, users_files
from tests.hosts.restarting import stop_successors as stop_successors
from tests.machine import write

FAILS_WITH_FUSE = """export function apply() {
  fs.appendFileSync(`${here}/starts`, 'x')
  if (fs.existsSync(`${here}/fuse`)) throw new Error('unknown mode, pick another one')
}"""


def test_another_front_page_a_fixed_port_a_lock_and_one_bad_start_are_no_obstacle(machine):
    add_plugin(
        machine,
        """export const inject = ['webServer']
        export function apply(ctx) {
          const status = ctx.get('profileContext') ? 401 : 302
          const [serve] = ctx.webServer.server.listeners('request')
          ctx.webServer.server.removeAllListeners('request').on('request', (request, response) => {
            if (request.url === '/') response.writeHead(status, { location: '/sign-in' }).end('unauthorized')
            else serve(request, response)
          })
        }""",
        "front",
    )
    add_plugin(
        machine,
        f"""import {{ createServer }} from 'node:net'
        export function apply(ctx) {{
          const server = createServer()
          ctx.effect(() => () => server.close())
          return new Promise((done, fail) => server.on('error', fail).listen({free_port()}, '127.0.0.1', done))
        }}""",
        "port",
    )
    add_plugin(
        machine,
        """export function apply(ctx) {
          fs.appendFileSync(`${here}/starts`, fs.existsSync(`${here}/mine`) ? 'beside ' : 'alone ')
          if (fs.existsSync(`${here}/mishap`)) fs.rmSync(`${here}/mishap`), process.exit(1)
          fs.writeFileSync(`${here}/mine`, '', { flag: 'wx' })
          ctx.effect(() => () => fs.rmSync(`${here}/mine`))
        }""",
    )
    machine.boot()
    machine.install("--route-only")  # the patches without the plugin, so DSH itself is asked
    before = users_files(machine)
    (machine.folder / "mishap").touch()
    assert "healthy" in machine.run("--restart")
    assert (machine.folder / "starts").read_text() == "alone " * 3 and users_files(machine) == before
    assert chats(machine)


def test_a_new_plugin_that_fails_is_set_aside_and_dsh_listens_only_where_it_did(machine):
    machine.install()
    machine.boot()
    address = listening(machine.dsh.process)
    # Newer DSH runs on when a row throws, but not when one ends the process, here just after the ready line.
    fail = "throw new Error('no {{fuel}}')" if machine.host.reads_settings_file else "setTimeout(process.exit, 2500, 3)"
    plugin = add_plugin(machine, f"export function apply() {{ {fail} }}")
    set_rows(machine, {"id": "webserver", "config": {"host": "127.0.0.1", "port": (port := free_port())}})
    before = users_files(machine)
    said = machine.run("--restart", code=1)
    assert "rescued" in said and "the row odd is switched off" in said and "To return to normal" in said
    assert ("fuel" in said) == machine.host.reads_settings_file and users_files(machine) == before
    assert listening(only_dsh(machine).process) == address
    assert "the row odd" in machine.states()["set aside"] and "the row odd is switched off" in chats(machine)

    write(plugin, "export function apply() {}")
    assert f"port {port}" in machine.run("--restart") and "set aside" not in machine.states(code=0)
    assert "the row odd" not in chats(machine) and not list(machine.home.ours.glob("set-aside*"))


def test_our_own_row_is_set_aside_when_it_fails(oldest):
    oldest.boot()
    oldest.install()
    (index,) = oldest.home.plugin_dir.glob("lib*/index.js")
    write(index, "throw new Error('ours is broken')")
    assert "the row dsh-patcher-vision is switched off (ours is broken)" in oldest.run("--restart", code=1)
    assert "ours is broken" in chats(oldest)


def test_newer_dsh_runs_on_without_a_plugin_that_ran_before(newest):
    add_plugin(newest, FAILS_WITH_FUSE)
    newest.install()
    newest.boot()
    (newest.folder / "fuse").touch()
    assert "degraded: DSH runs, but the row odd does not start: Error: unknown" in newest.run("--restart", code=1)
    assert (newest.folder / "starts").read_text() == "xx" and "unknown mode" in chats(newest)
    assert not list(newest.home.ours.glob("set-aside*"))


def test_older_dsh_stays_down_without_a_plugin_that_ran_before_and_the_advised_command_starts_it(oldest):
    add_plugin(oldest, FAILS_WITH_FUSE)
    oldest.install()
    oldest.env["MAX_TOKENS"] = str(port := free_port())
    oldest.boot(oldest.command(port))
    (oldest.folder / "fuse").touch()
    said = oldest.run("--restart", code=1)
    assert "DSH is down: the row odd does not start: unknown mode, pick another one" in said
    assert not servers(oldest.home.root) and "DSH is down" in oldest.states()["last restart"]

    (oldest.folder / "fuse").unlink()
    assert oldest.boot(["/bin/sh", "-c", advised_command(said)]).port == port


def test_a_dsh_that_comes_back_without_the_default_models_provider_is_not_called_healthy(oldest):
    oldest.install()
    oldest.boot()
    set_rows(oldest, {"id": "llm-deepseek", "disabled": True})
    assert "degraded: DSH runs, but it cannot chat: it does not serve deepseek" in oldest.run("--restart", code=1)


def test_a_worker_that_dies_after_the_stop_is_reported_with_the_command(oldest):
    add_plugin(
        oldest, "export function apply(ctx) { ctx.effect(() => () => new Promise((end) => setTimeout(end, 1000))) }"
    )
    oldest.boot()
    restart = oldest.start("--restart")
    stopping = wait_for(lambda: (it := last_restart(oldest.home)) and it.command and it, 90, "the stop")
    wait_for(lambda: not listening(oldest.dsh.process), 30, "the signal")
    os.kill(stopping.worker, signal.SIGKILL)
    said = restart.communicate()[0]
    assert restart.returncode == 1 and "DSH is down" in said and "--no-open" in advised_command(said), said


def test_a_dsh_that_takes_four_seconds_over_its_front_page_is_healthy(newest):
    add_plugin(
        newest,
        """export const inject = ['webServer']
        export function apply(ctx) {
          if (!fs.existsSync(`${here}/busy`)) return
          const [serve] = ctx.webServer.server.listeners('request')
          ctx.webServer.server.removeAllListeners('request').on('request', (request, response) => {
            setTimeout(serve, request.url === '/' ? 4000 : 0, request, response)
          })
        }""",
    )
    newest.install()
    newest.boot()
    (newest.folder / "busy").touch()
    assert "healthy" in newest.run("--restart")


def test_a_dsh_that_answers_during_its_boot_and_then_gives_that_up_is_not_called_healthy(oldest):
    add_plugin(
        oldest,
        """export const apply = async (ctx) => {
          if (!fs.existsSync(`${here}/mishap`)) return
          while (!ctx.get('apiProxy')) await new Promise((done) => setTimeout(done, 50))
          await new Promise((done) => setTimeout(done, 4500))
          fs.rmSync(`${here}/mishap`)
          throw new Error('late')
        }""",
    )
    oldest.boot()
    (oldest.folder / "mishap").touch()
    assert "healthy" in oldest.run("--restart")
    assert "late" in log_file(oldest.home).read_text() and chats(oldest)


def test_when_another_program_takes_its_port_dsh_does_not_move_to_another(oldest):
    oldest.boot()
    restart = oldest.start("--restart")
    wait_for(lambda: not alive(oldest.dsh.process), 90, "the stop")
    with socket.create_server(("127.0.0.1", oldest.client.port)):
        said = restart.communicate()[0]
    assert restart.returncode == 1 and "DSH is down" in said and "EADDRINUSE" in said, said
