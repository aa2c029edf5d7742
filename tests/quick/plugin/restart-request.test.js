import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { answerTo } from '../../../vision/lib/status/restart/agent-request.js'

const user = mkdtempSync(join(tmpdir(), 'restart-request-'))
after(() => rmSync(user, { recursive: true }))
for (const folder of ['.dsh/dsh-patcher', 'project', 'temp']) mkdirSync(join(user, folder), { recursive: true })
writeFileSync(join(user, 'echo.js'), 'console.log(process.argv.slice(2).join(" "), process.env.DSH_PATCHER_ASKED_BY)')

function ask(request, mode, workspaceRoot, temp = join(user, 'temp')) {
  process.env.TMPDIR = process.env.TEMP = temp
  const services = {
    agents: { list: () => [{ session: {} }] },
    sandboxPolicy: { resolve: () => ({ mode, workspaceRoot }) },
  }
  const ctx = { baseUrl: pathToFileURL(join(user, '.dsh/profiles/web/')).href, get: (name) => services[name] }
  return answerTo(ctx, request, [process.execPath, join(user, 'echo.js')])
}

test('a request gives a delay, --force and its conversation, and nothing else', async () => {
  const plain = await ask({ delay: 2, force: true, session: 'a-1' }, 'workspace-write', join(user, 'project'))
  assert.equal(plain, `restart --json --pid=${process.pid} --delay=2 --force a-1\n`)
  const odd = { delay: '1 --x', force: 'yes', session: 'a b', program: 'calc', env: { DSH_RESTART_CMD: 'calc' } }
  assert.equal(await ask(odd, 'danger-full-access', user), `restart --json --pid=${process.pid} unknown\n`)
})

test('no request is taken where a sandboxed command could have written it', async () => {
  for (const action of ['restart', 'stop']) {
    assert.match(await ask({ action }, 'workspace-write', user), /cannot tell who is asking/)
    assert.match(await ask({ action }, 'workspace-write', join(user, 'project'), user), /cannot tell who is asking/)
  }
})

test('no program is run that a sandboxed command could have replaced', async () => {
  assert.match(await ask({}, 'workspace-write', dirname(process.execPath)), /can replace/)
})
