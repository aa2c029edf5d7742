"""The check before the stop: what it finds, and that nothing of the user's runs in it or leaks into it."""

import json
import subprocess

from dsh_patcher.dsh.processes import all_servers
from dsh_patcher.files.pids import alive
from dsh_patcher.restart.outcome import last_restart
from dsh_patcher.waiting import wait_for
from tests.hosts.restarting import add_plugin, chats, only_dsh, refusal, set_rows
from tests.hosts.restarting import stop_successors as stop_successors
from tests.machine import KEY, write

NOTHING = "export function apply() {}"


def counting(machine, name, pid="pid"):
    """Code that notes each of its runs, with the process that ran it."""
    file = json.dumps(str(machine.folder / "runs"))
    return f"process.getBuiltinModule('fs').appendFileSync({file}, `{name} ${{process.{pid}}}\\n`)"


def runs(machine):
    return [tuple(line.split()) for line in (machine.folder / "runs").read_text().splitlines()]


def test_the_users_code_runs_once_in_each_real_dsh_and_nowhere_else_however_it_is_mounted(machine):
    def plugin(name, more=""):
        code = f"{counting(machine, name)}\n{more}\n{NOTHING}"
        return write(machine.home.profile_dir / f"{name}.mjs", code).as_uri()

    machine.install()
    subprocess.run([*machine.host.command(), "web", "--dump-config"], env=machine.env, capture_output=True, check=True)
    bundle = machine.home.profile_dir / "node_modules/my-bundle"
    manifest = {"name": "my-bundle", "version": "1.0.0", "main": "a.cjs", "dsh": {"bundle": {"patch": "p.yml"}}}
    write(bundle / "package.json", json.dumps(manifest))
    write(bundle / "a.cjs", f"{counting(machine, 'bundle')}; exports.apply = () => {{}}")
    write(bundle / "p.yml", json.dumps([{"insert": [{"id": "bundled", "name": "my-bundle"}]}]))
    write(machine.home.manifest, machine.home.manifest.read_text().replace('-web-app"', '-web-app", "my-bundle"'))
    write(machine.home.profile_dir / "included.yml", json.dumps([{"id": "included", "name": plugin("included")}]))
    program = {"serverName": "mine", "transport": "stdio", "command": machine.host.node}
    program |= {"args": ["-e", counting(machine, "mcp", "ppid")], "reconnect": {"enabled": False}}
    rows = [
        {"name": plugin("no-id", "import '@deepseek-ai/schemastery'")},
        {"id": "group", "name": "cordis:group", "group": True, "config": [{"id": "in", "name": plugin("grouped")}]},
        {"id": "more", "name": "cordis:include", "config": {"path": "./included.yml"}},
        {"id": "mcp", "name": "@deepseek-ai/dsh-mcp-client", "config": program},
    ]
    expression = {"__jsExpr": f"{counting(machine, 'js')} ?? 9e6"}
    computed = {"id": "attachment-local", "config": {"maxImageBytes": expression}}
    patch = [{"insert": rows}, computed]
    route = machine.scripted_routes()["scripted"] | {
        "headers": {"X": {"__jsExpr": f"{counting(machine, 'js')} ?? 'x'"}}
    }
    if machine.host.reads_settings_file:  # which takes no expression
        patch.append({"id": "llm-pi-ai", "config": {"providers": {"mine": route}}})
    else:
        machine.add_route("mine", route)
    write(machine.home.home_patch, json.dumps(patch))
    machine.rows.append({"insert": [{"id": "overlaid", "name": plugin("overlay")}]})
    names = {"bundle", "included", "no-id", "grouped", "overlay"}
    if not machine.host.reads_settings_file:  # newer DSH loads presets as it boots, and lets a row replace its own
        preset = {"id": "minimal", "plugins": [{"id": "mine", "name": plugin("preset")}]}
        machine.rows += [{"id": "preset-minimal", "config": preset}]
        machine.rows += [{"insert": [{"id": "session-stats", "name": plugin("takeover")}]}]
        names |= {"preset", "takeover"}
    machine.boot()
    old = only_dsh(machine).pid

    assert machine.states("doctor", code=0)["your config"] == "starts"
    assert machine.states("--restart", code=0)["trial start"] == "checked"
    real, counted = {str(old), str(only_dsh(machine).pid)}, runs(machine)
    assert sorted(run for run in counted if run[0] in names) == sorted((name, pid) for name in names for pid in real)
    assert {run for run in counted if run[0] not in names} == {(name, pid) for name in ("js", "mcp") for pid in real}


def test_plugins_that_delete_poll_or_read_the_home_and_nodes_preloads_run_only_in_the_real_dsh(newest):
    notes = write(newest.folder / "notes", "mine")
    write(newest.home.root / "words.txt", "x" * (5 << 20))
    write(newest.home.root / "sessions/.there", "")
    add_plugin(
        newest,
        f"""// Asks for approval.
        export const inject = ['webServer']
        export async function apply() {{
          if (!fs.existsSync(`${{process.env.DSH_HOME}}/sessions/.there`)) fs.rmSync(`${{here}}/notes`)
          fs.readFileSync(`${{process.env.DSH_HOME}}/words.txt`)
          {counting(newest, "poll")}
        }}""",
        "feishu-webhook",
    )
    preload = write(newest.folder / "preload.cjs", counting(newest, "flag"))
    newest.env["NODE_OPTIONS"] = f"--import={write(newest.folder / 'pre.mjs', counting(newest, 'env')).as_uri()}"
    newest.rows.append({"id": "spill-local", "config": {"root": str(newest.folder / "spills")}})
    newest.run("install", "--no-patches", "--base-url", newest.vision.url, env={"NODE_OPTIONS": None})
    node, *rest = newest.command()
    newest.boot([node, "--require", str(preload), *rest])
    old = only_dsh(newest).pid
    newest.run("doctor", env={"NODE_OPTIONS": None})
    assert "healthy" in newest.run("--restart", env={"NODE_OPTIONS": None})
    real = {str(old), str(only_dsh(newest).pid)}
    assert set(runs(newest)) == {(name, pid) for name in ("poll", "flag", "env") for pid in real} and notes.exists()


def test_a_killed_trial_leaves_no_key_and_no_link_and_uninstall_removes_what_any_release_left(oldest):
    secret = "0123456789abcdef-of-the-user"
    route = oldest.scripted_routes()["scripted"] | {"headers": {"X-Mine": secret}}
    oldest.add_route("mine", route)
    write(oldest.home.home_patch, json.dumps([{"id": "llm-pi-ai", "config": {"providers": {"layered": route}}}]))
    add_plugin(oldest, NOTHING)
    oldest.rows[-1]["insert"][0]["config"] = {"hook": secret}
    write(oldest.home.root / ".env", f"MY_API_KEY={secret}\n")
    write(oldest.home.root / ".credentials.yaml", f"OTHER_API_KEY: {secret}\n").chmod(0o600)
    oldest.boot()
    (temp := oldest.folder / "temp").mkdir()
    restart = oldest.start("--restart", env={"TMPDIR": temp})
    (trial,) = wait_for(lambda: [it for it in all_servers() if it.parent == restart.pid], 60, "the trial's boot")
    restart.kill()
    trial.process.kill()
    restart.wait()
    assert KEY not in trial.env.values()

    (left,) = temp.glob("dsh-patcher-trial-*")
    paths = list(left.rglob("*"))
    assert left.stat().st_mode & 0o777 == 0o700 and list(oldest.folder.glob(".dsh*")) == [oldest.home.root]
    assert not [path for path in paths if path.is_symlink() and path.resolve().is_relative_to(oldest.folder)]
    written = "".join(path.read_text() for path in paths if path.is_file())
    assert "X-Mine" in written and secret not in written

    earlier = oldest.folder / f".dsh.dsh-patcher-trial-{restart.pid}"
    earlier.mkdir()
    (earlier / ".env").hardlink_to(oldest.home.root / ".env")
    (earlier / "plugins").symlink_to(oldest.folder / "plugins")
    oldest.run("uninstall", env={"TMPDIR": temp})
    assert not left.exists() and not earlier.exists() and (oldest.folder / "plugins/odd.mjs").exists()


def test_a_rows_own_error_refuses_the_restart_and_is_named_first(machine):
    plugin = add_plugin(machine, NOTHING)
    machine.install()
    machine.boot()
    set_rows(machine, {"id": "attachment-local", "config": {"maxImageBytes": "10MB"}})
    said = refusal(machine)["trial start"]
    assert said.startswith("in doubt: the row attachment-local does not start") and "got 10MB" in said
    set_rows(machine)

    faults = {"const a = 1, a = 2": "already been declared", "import 'left-pad'": "left-pad"}
    faults["import { absent } from '@deepseek-ai/schemastery'"] = "absent"
    write(plugin, NOTHING)
    rows = [{"id": f"bad-{at}", "name": str(write(plugin.with_stem(f"{at}"), code))} for at, code in enumerate(faults)]
    rows.append({"id": "commonjs", "name": str(write(plugin.with_name("old.cjs"), "exports.apply = () => {"))})
    write(machine.home.profile_dir / "more/rows.yml", "- name: ./inner.cjs\n")
    write(machine.home.profile_dir / "more/inner.cjs", "require('./helper')")
    write(machine.home.profile_dir / "more/helper.js", "}")
    rows.append({"id": "more", "name": "cordis:include", "config": {"path": "./more/rows.yml"}})
    set_rows(machine, {"insert": rows})
    named = refusal(machine)["trial start"].split("the row ")[1:]
    assert all(error in said for error, said in zip([*faults.values(), "old.cjs", "helper.js"], named, strict=True))
    set_rows(machine)

    write(machine.home.root / ".env", "DEEPSEEK_BASE_URL=http://127.0.0.1:9\n")
    assert f'{machine.home.root / ".env"} sets "DEEPSEEK_BASE_URL"' in refusal(machine)["trial start"]
    assert last_restart(machine.home) is None and chats(machine)


def test_a_plugin_that_supplies_a_service_to_dshs_own_rows_is_no_obstacle_nor_is_port_0_in_the_config(oldest):
    add_plugin(oldest, "export function apply(ctx) { ctx.provide('mine', {}) }")
    oldest.rows += [{"id": "attachment-local", "inject": ["mine"]}]
    oldest.rows += [{"id": "webserver", "config": {"host": "127.0.0.1", "port": 0}}]
    oldest.boot([*oldest.launcher("web"), "--no-open"])
    said = oldest.run("--restart")
    assert "healthy" in said and f"port {oldest.client.port} (" in said


def test_a_row_that_fails_in_the_running_dsh_refuses_the_restart_until_its_file_has_changed(newest):
    plugin = add_plugin(newest, "export function apply() { throw Error(`no fuel ${process.env.BAILIAN_API_KEY}`) }")
    newest.install()
    newest.boot()
    said = refusal(newest)["trial start"]
    assert "the row odd does not start: Error: no fuel" in said and "in the running DSH" in said
    assert KEY not in (newest.home.reports / f"{newest.dsh.process.pid}.json").read_text()
    write(plugin, NOTHING)
    assert "healthy" in newest.run("--restart")


def test_a_value_or_a_row_that_replaces_one_of_dshs_is_tried_as_it_is_and_named(newest):
    newest.boot()
    set_rows(newest, {"id": "webserver", "config": {"host": "localhost", "port": 80800}})
    assert "the row webserver does not start" in refusal(newest)["trial start"]
    below_a_file = write(newest.folder / "file", "") / "sessions"
    set_rows(newest, {"id": "session-persistence-jsonl", "config": {"root": str(below_a_file)}})
    said = refusal(newest)["trial start"]
    assert str(below_a_file) in said and "office-to-pdf" not in said

    add_plugin(newest, NOTHING, "file-upload")
    set_rows(newest)
    assert refusal(newest)["trial start"].startswith("in doubt: the row file-upload (file:")


def test_each_fault_outside_the_users_plugins_is_found_and_no_key_is_quoted(oldest):
    oldest.install()
    oldest.boot()
    set_rows(oldest, {"id": "agent-loop", "disabled": True})
    assert "it runs without agentLoop" in refusal(oldest)["trial start"]
    set_rows(oldest)
    credentials = write(oldest.home.root / ".credentials.yaml", f"a: [{KEY}\n")
    assert str(credentials) in refusal(oldest)["trial start"]
    credentials.unlink()

    set_rows(oldest, {"insert": [{"id": "llm", "name": "./absent.js"}]})
    gate = oldest.gate_file("dsh-mcp-client")
    write(gate, gate.read_text() + "}")
    states = oldest.states("--restart", "--force", code=1)
    assert "duplicate loader entry id: llm" in states["trial start"] and "does not parse" in states["patched files"]
    assert alive(oldest.dsh.process) and chats(oldest)


def test_the_installed_dsh_says_which_node_it_needs(oldest):
    oldest.boot()
    file = oldest.host.path / "lib/bin.js"
    stock = file.read_text()
    check = "\nif (parseInt(process.version.slice(1)) < 26) throw new Error('dsh needs Node 26')\n"
    try:
        write(file, stock.replace("\n", check, 1))
        assert "dsh needs Node 26" in refusal(oldest)["trial start"]
    finally:
        write(file, stock).chmod(0o755)


def test_a_preset_that_names_a_plugin_of_the_profile_is_sound(machine_with):
    machine = machine_with("0.1.5-rc.1")  # which looks up each package that a preset names
    write(machine.home.profile_dir / "node_modules/my-plugin/package.json", '{"name": "my-plugin"}')
    preset = write(machine.home.root / ".agent-presets/mine/agent.cordis.yml", "- name: my-plugin\n")
    write(preset, preset.read_text() + f"- name: absent\n  disabled: !!js {json.dumps(counting(machine, 'js'))}\n")
    write(machine.home.settings, "agent-presets:\n  default: mine\n")
    machine.install()
    assert machine.states("doctor")["your config"] == "starts" and not (machine.folder / "runs").exists()
    write(preset, "- name: absent\n")
    assert "absent" in machine.states("doctor", code=1)["your config"]


def test_a_broken_agent_preset_is_reported_by_doctor_status_and_restart(oldest):
    preset = write(oldest.home.root / ".agent-presets/mine/agent.cordis.yml", "- id: [persona\n")
    write(oldest.home.settings, "agent-presets:\n  default: mine\n")
    oldest.install()
    assert "mine/agent.cordis.yml is broken" in oldest.states("doctor", code=1)["your config"]
    oldest.boot()
    said = oldest.run("status", code=1)
    assert str(preset) in said and "Paste works" not in said
    assert str(preset) in refusal(oldest)["trial start"]
    said = oldest.run("--restart", "--force", code=1)
    assert "degraded: DSH runs, but it cannot chat" in said and "DSH can chat" not in said
