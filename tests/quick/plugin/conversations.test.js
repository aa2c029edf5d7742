// No image reaches a model that would refuse it, and nothing that the plugin meets stops DSH's boot.

import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { apply } from '../../../vision/lib/index.js'
import { enablePaste } from '../../../vision/lib/paste/paste.js'
import { PROBE, probe } from '../../../vision/lib/paste/probe.js'
import { ANSWER, Mounted, picture, put, said } from './mounted.js'

const HOOK = Symbol.for('dsh-patcher') // what DSH's patched files ask
const ADMISSION_PATCHED = Symbol.for('dsh-patcher.admission')
const png = (colour) => picture(colour).png().toBuffer()

for (const [state, change] of [
  ['as installed', () => {}],
  ['after a revert', (dsh) => dsh.choose({ paste: false })],
  ['with damaged choices', (dsh) => put(join(dsh.home, 'dsh-patcher/web.choices.json'), '{')],
  ['with no such vision model', (dsh) => dsh.choose({ model: 'gone' })],
]) {
  test(`${state}, a text-only model gets each image's id and size, also from a tool's result`, async (t) => {
    const dsh = new Mounted(t)
    const first = await dsh.paste(png('red'), 'payslip.png')
    const second = await dsh.ctx.attachments.saveImage({ data: await png('blue') })
    const result = { type: 'tool-result', content: [...said('Done.').content, { type: 'image', attachment: second }] }
    dsh.add({ source: { kind: 'tool' }, content: [result] })
    dsh.add(said('And now?'))
    const log = JSON.stringify(dsh.session.events)
    change(dsh)

    const { text } = await dsh.turn()
    const pointers = [first, second].map(({ attachmentId }) => `${attachmentId} (40x40)`)
    assert.deepEqual(text.match(/sha256:\w+ \(\w+\)|Done\.|And now\?/g), [
      pointers[0],
      'Done.',
      pointers[1],
      'And now?',
    ])
    assert.deepEqual([dsh.recipients, JSON.stringify(dsh.session.events)], [[], log])
    assert.doesNotMatch(text, /payslip/)
  })
}

test("a patched gate admits a text-only model's image only while paste is on, and its adapter gets text", async (t) => {
  const dsh = new Mounted(t)
  const hook = globalThis[HOOK]
  const [blind, sees] = await dsh.ctx.llm.listModels('chat')
  assert.deepEqual([hook.admits(blind), hook.admits(sees), hook.pointsFor(blind)], [true, false, true])
  dsh.choose({ paste: false })
  assert.equal(hook.admits(blind), false)

  await dsh.paste(png())
  const { messages } = await hook.project({ ...dsh.chat, messages: dsh.session.deriveMessages() })
  assert.equal(messages[0].content[0].type, 'text')
  dsh.unload()
  assert.equal(globalThis[HOOK], undefined)
})

test('in describe mode an image is described once, and the chat model gets the text', async (t) => {
  const dsh = new Mounted(t, { choices: { mode: 'describe' } })
  await dsh.paste(png())
  for (let turns = 0; turns < 2; turns++) assert.ok((await dsh.turn()).text.includes(ANSWER))
  assert.deepEqual(dsh.recipients, ['chosen/sees'])
})

test('a description that fails does not fail the turn, and is tried again at the next', async (t) => {
  const dsh = new Mounted(t, { choices: { mode: 'describe' } })
  await dsh.paste(png())
  dsh.replies.push({ code: 'AUTH', message: 'No.' })
  assert.match((await dsh.turn()).text, /could not be described/)
  dsh.add(said('Try again.'))
  assert.ok((await dsh.turn()).text.includes(ANSWER))
  assert.deepEqual(dsh.recipients, ['chosen/sees', 'chosen/sees'])
})

test("the tool reaches the images of this conversation and of a subagent's parent, and of no other", async (t) => {
  const dsh = new Mounted(t)
  const { attachmentId } = await dsh.paste(png())
  const lookFrom = (header) => dsh.call({ image_path: attachmentId }, dsh.newSession(header))
  assert.equal(await lookFrom({ origin: 'subagent', parentSession: dsh.session.id }), ANSWER)
  assert.match(await lookFrom({ parentSession: dsh.session.id }), /UNKNOWN_ID/)
  assert.match(await lookFrom({}), /UNKNOWN_ID/)
})

test('a second mount of the plugin does nothing', async (t) => {
  const dsh = new Mounted(t)
  const [errors, hook] = [t.mock.method(console, 'error', () => {}), globalThis[HOOK]]
  apply(dsh.ctx)
  assert.deepEqual([errors.mock.callCount(), globalThis[HOOK] === hook, dsh.tools.size], [0, true, 1])
})

for (const [trouble, beforeLoad] of [
  ['a tool of the same name', (ctx) => ctx.tools.register({ name: 'deepseek_vision' })],
  ['a service that has changed', (ctx) => delete ctx.attachments.ctx],
  ['a context that has changed', (ctx) => delete ctx.on],
]) {
  test(`${trouble} is reported, and does not stop the boot`, (t) => {
    const errors = t.mock.method(console, 'error', () => {})
    new Mounted(t, { beforeLoad })
    assert.match(errors.mock.calls[0].arguments[0], /could not start/)
  })
}

test("a later plugin's tool of the same name takes the place of ours, where DSH would throw", (t) => {
  const dsh = new Mounted(t)
  const theirs = { name: 'deepseek_vision' }
  dsh.ctx.tools.register(theirs)
  assert.equal(dsh.tools.get('deepseek_vision'), theirs)
})

test('a chat model that DSH cannot describe gets text too', async (t) => {
  const dsh = new Mounted(t, { chat: 'chat/unlisted' })
  await dsh.paste(png())
  assert.deepEqual((await dsh.turn()).images, [])
})

test('"latest" is the image that was pasted last, also if it was pasted before and has since been compacted', async (t) => {
  const dsh = new Mounted(t)
  const first = await dsh.paste(png('red'))
  for (const colour of ['blue', 'red']) await dsh.paste(png(colour))
  const log = dsh.session.events.splice(0)
  dsh.session.snapshotEvents = () => log // as from DSH 0.1.2
  await dsh.call({ image_path: 'latest' })
  assert.deepEqual(dsh.requests[0].images, [dsh.ctx.attachments.stored.get(first.attachmentId)])
})

test('the probe says what a model really gets when another plugin swaps images first, and leaves no model', async (t) => {
  const { ctx } = new Mounted(t, { beforeLoad: (ctx) => (ctx.inject = () => {}) })
  const stream = ctx.llm.stream.bind(ctx.llm)
  for (const [text, modelGets] of [
    ['[image omitted; attachment sha256:00000000]', 'placeholder'],
    ['[image omitted]', 'nothing'],
  ]) {
    ctx.llm.stream = (request) => stream({ ...request, messages: [said(text)] })
    assert.equal((await probe(ctx)).modelGets, modelGets)
  }
  assert.equal(ctx.llm.adapters.has(PROBE), false)
})

test('a patched gate is reported as open only while paste is on', async (t) => {
  const dsh = new Mounted(t, { beforeLoad: (ctx) => (ctx.inject = () => {}) })
  globalThis[ADMISSION_PATCHED] = true
  t.after(() => delete globalThis[ADMISSION_PATCHED])
  const checkPaste = enablePaste(dsh.ctx)
  for (const paste of [true, false]) {
    dsh.choose({ paste })
    assert.equal((await checkPaste(true)).admitted, paste)
  }
})
