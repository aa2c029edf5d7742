import assert from 'node:assert/strict'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { apply } from '../../../vision/lib/index.js'

test('a second mount stands by, and takes over when the first is unloaded', { timeout: 30_000 }, async (t) => {
  const home = mkdtempSync(join(tmpdir(), 'mount-'))
  function mount(id) {
    const undo = []
    apply({
      baseUrl: pathToFileURL(join(home, 'profiles/web/')).href,
      fiber: { entry: { options: { id } } },
      effect: (start) => undo.unshift(start()),
      get() {},
      inject() {},
      on() {},
    })
    return () => undo.splice(0).forEach((step) => step())
  }
  async function reportedRow() {
    while (!t.signal.aborted) {
      await sleep(20)
      try {
        return JSON.parse(readFileSync(join(home, `dsh-patcher/running/${process.pid}.json`), 'utf8')).row.id
      } catch {
        // It is not written yet.
      }
    }
  }

  const [unloadFirst, unloadSecond] = [mount('row'), mount('bundle')]
  t.after(() => {
    unloadSecond()
    rmSync(home, { recursive: true })
  })
  assert.equal(await reportedRow(), 'row')
  unloadFirst()
  assert.equal(await reportedRow(), 'bundle')
})
