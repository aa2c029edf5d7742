"""Whatever is wrong before a restart, the user can chat after it."""

import json
import socket

from dsh_patcher.files.pids import alive
from dsh_patcher.restart.outcome import last_restart, log_file
from dsh_patcher.waiting import wait_for
from tests.hosts.restarting import add_plugin, chats, free_port, only_dsh, set_rows, users_files
from tests.hosts.restarting import stop_successors as stop_successors
from tests.machine import KEY, write

BAD_VALUE = {"id": "attachment-local", "config": {"maxImageBytes": "10MB"}}


def refusal(machine, **options):
    before = users_files(machine)
    states = machine.states("--restart", "--force", code=1, **options)
    assert alive(machine.dsh.process) and users_files(machine) == before
    return states


def test_a_fault_that_shows_only_at_start_is_found_before_the_stop_and_force_passes_none(machine):
    plugin = add_plugin(machine, "export function apply() {}")
    # Only its use of the hook tells that this one limits the agent.
    guard = add_plugin(machine, "export function apply(ctx) { ctx.on('tools/pre-execute', (_, next) => next()) }", "x")
    machine.install()
    machine.boot()
    chats(machine)

    set_rows(machine, BAD_VALUE)
    assert "attachment-local does not start" in (said := refusal(machine)["trial start"]) and "got 10MB" in said
    set_rows(machine, {"id": "sandbox-policy", "config": {"mode": "read-onyl"}})
    assert "sandbox-policy does not start" in refusal(machine)["trial start"]
    set_rows(machine)

    sound = guard.read_text()
    write(guard, "export function apply() { throw new Error('no rules') }")
    assert "the row x does not start" in (said := refusal(machine)["trial start"]) and "no rules" in said
    write(guard, "export function apply() { const rules = 1, rules = 2 }")
    assert "the row x does not start" in (said := refusal(machine)["trial start"]) and "already been declared" in said
    write(guard, sound)
    write(plugin, "import 'left-pad'")
    assert "the row odd does not start" in (said := refusal(machine)["trial start"]) and "left-pad" in said
    write(plugin, "export function apply() {}")

    write(machine.home.root / ".env", "DEEPSEEK_BASE_URL=http://127.0.0.1:9\n")
    assert f'{machine.home.root / ".env"} sets "DEEPSEEK_BASE_URL"' in refusal(machine)["trial start"]
    (machine.home.root / ".env").unlink()
    assert last_restart(machine.home) is None and chats(machine)


def test_a_value_that_the_trial_would_replace_is_tried_as_it_is(newest):
    newest.boot()
    set_rows(newest, {"id": "webserver", "config": {"host": "localhost", "port": 80800}})
    assert "the row webserver does not start" in refusal(newest)["trial start"]
    below_a_file = write(newest.folder / "file", "") / "sessions"
    set_rows(newest, {"id": "session-persistence-jsonl", "config": {"root": str(below_a_file)}})
    said = refusal(newest)["trial start"]
    assert str(below_a_file) in said and "office-to-pdf" not in said


def test_a_start_in_which_no_row_fails_and_no_turn_could_run_is_doubted(oldest):
    oldest.install()
    oldest.boot()
    for row, lost in {"agent-loop": "agentLoop", "llm-deepseek": "deepseek-official, which serves"}.items():
        set_rows(oldest, {"id": row, "disabled": True})
        assert oldest.states("--restart", code=1)["trial start"].startswith(f"in doubt: DSH starts without {lost}")
    assert chats(oldest)


def test_every_problem_is_reported_at_once_and_no_key_is_quoted(oldest):
    oldest.install()
    oldest.boot()
    set_rows(oldest, {"insert": [{"id": "llm", "name": "./absent.js"}]})
    gate = oldest.gate_file("dsh-mcp-client")
    write(gate, gate.read_text() + "}")
    states = refusal(oldest)
    assert "duplicate loader entry id: llm" in states["trial start"] and "does not parse" in states["patched files"]
    set_rows(oldest)
    credentials = write(oldest.home.root / ".credentials.yaml", f"a: [{KEY}\n")
    credentials.chmod(0o600)
    assert "the row credentials does not start" in refusal(oldest)["trial start"]
    credentials.unlink()
    assert chats(oldest)


def test_the_installed_dsh_says_which_node_it_needs(machine):
    machine.boot()
    file = machine.host.path / "lib/bin.js"
    stock = file.read_text()
    check = "\nif (parseInt(process.version.slice(1)) < 26) throw new Error('dsh needs Node 26')\n"
    try:
        write(file, stock.replace("\n", check, 1))
        assert "dsh needs Node 26" in refusal(machine)["trial start"]
    finally:
        write(file, stock).chmod(0o755)
    assert chats(machine)


def test_what_newer_dsh_tolerates_is_no_obstacle(newest):
    newest.boot()
    twice = {"id": "twice", "name": str(write(newest.folder / "twice.mjs", "export function apply() {}"))}
    set_rows(newest, {"insert": [twice, twice, {"id": "gone", "name": "dsh-not-installed"}]})
    said = newest.run("--restart")
    assert "healthy" in said and "the row gone does not start" in said and chats(newest)


def test_a_dsh_that_cannot_chat_comes_back_with_the_bad_value_set_aside(newest):
    newest.rows.append(BAD_VALUE)
    newest.boot()
    assert "attachment-local has its default config" in newest.run("--restart", code=1)
    assert "got 10MB" in chats(newest)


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
    # With a guard's name it is tried beside the running DSH. That takes three more boots, so one host does it.
    add_plugin(
        machine,
        f"""import {{ createServer }} from 'node:net'
        export function apply(ctx) {{
          const server = createServer()
          ctx.effect(() => () => server.close())
          return new Promise((done, fail) => server.on('error', fail).listen({free_port()}, '127.0.0.1', done))
        }}""",
        "login-port" if machine.host.reads_settings_file else "port",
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


def test_a_lock_that_is_checked_at_import_or_that_outlives_dsh_is_no_obstacle(oldest):
    add_plugin(
        oldest,
        """if (fs.existsSync(`${here}/pid`)) console.log('Error: already running'), process.exit(1)
        export function apply(ctx) {
          fs.writeFileSync(`${here}/pid`, '')
          ctx.effect(() => () => fs.rmSync(`${here}/pid`))
        }""",
    )
    add_plugin(
        oldest,
        """export function apply(ctx) {
          const beat = `${here}/beat`
          if (Date.now() - fs.statSync(beat, { throwIfNoEntry: false })?.mtimeMs < 7000) throw new Error('lock is held')
          const timer = setInterval(() => fs.writeFileSync(beat, ''), 200)
          ctx.effect(() => () => clearInterval(timer))
        }""",
        "login",
    )
    oldest.boot()
    wait_for((oldest.folder / "beat").exists, 10, "the lock")
    assert "healthy" in oldest.run("--restart") and chats(oldest)


def test_a_row_that_fails_after_the_stop_is_set_aside_until_a_later_restart(machine):
    # Newer DSH runs on when a row throws, but not when one ends the process, here just after the ready line.
    fail = "throw new Error('no {{fuel}}')" if machine.host.reads_settings_file else "setTimeout(process.exit, 2500, 3)"
    add_plugin(machine, f"export function apply() {{ if (fs.existsSync(`${{here}}/fuse`)) {fail} }}")
    machine.install()
    machine.boot()
    argv, before = only_dsh(machine).argv, users_files(machine)
    (machine.folder / "fuse").touch()
    said = machine.run("--restart", code=1)
    assert "rescued" in said and "the row odd is switched off" in said and "To return to normal" in said
    assert ("fuel" in said) == machine.host.reads_settings_file and users_files(machine) == before
    assert "the row odd" in machine.states()["set aside"] and "the row odd is switched off" in chats(machine)

    (machine.folder / "fuse").unlink()
    machine.run("--restart")
    assert only_dsh(machine).argv == argv and "set aside" not in machine.states(code=0)
    assert "the row odd" not in chats(machine) and not list(machine.home.ours.glob("set-aside*"))


def test_a_row_that_newer_dsh_runs_without_gets_a_second_try_and_is_then_named(newest):
    add_plugin(
        newest,
        """export function apply() {
          fs.appendFileSync(`${here}/starts`, 'x')
          if (fs.existsSync(`${here}/fuse`)) throw new Error('no fuel')
        }""",
    )
    newest.install()
    newest.boot()
    (newest.folder / "fuse").touch()
    assert "degraded: DSH runs, but the row odd does not start: Error: no fuel" in newest.run("--restart", code=1)
    assert (newest.folder / "starts").read_text() == "xxx" and "no fuel" in chats(newest)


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


def test_a_guard_is_never_set_aside(oldest):
    # The trial cannot see this fault, which needs the real home.
    fails = f"fs.existsSync(`${{here}}/fuse`) && process.env.DSH_HOME === {json.dumps(str(oldest.home.root))}"
    add_plugin(oldest, f"export function apply() {{ if ({fails}) throw new Error('no users') }}", "login")
    oldest.boot()
    (oldest.folder / "fuse").touch()
    assert "DSH is down: it exited: the row login does not start: no users" in oldest.run("--restart", code=1)


def test_when_another_program_keeps_its_port_dsh_comes_back_on_another(oldest):
    port = free_port()
    oldest.boot(oldest.command(port))
    restart = oldest.start("--restart")
    wait_for(lambda: not alive(oldest.dsh.process), 90, "the stop")
    with socket.create_server(("127.0.0.1", port)):
        assert "listens on another port" in restart.communicate()[0] and restart.returncode == 1
    assert "EADDRINUSE" in log_file(oldest.home).read_text() and chats(oldest)
