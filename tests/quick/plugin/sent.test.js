// What each provider is sent, and what is kept on the machine, as docs/privacy.md lists them.

import assert from 'node:assert/strict'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { Socket } from 'node:net'
import { join, relative } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { lastFailure } from '../../../vision/lib/host/last-look.js'
import { cleanOldOriginals } from '../../../vision/lib/images/originals.js'
import { request as sendRequest } from '../../../vision/lib/model/request.js'
import { testLook } from '../../../vision/lib/model/test-look.js'
import { ANSWER, filesIn, KEY, Mounted, picture, put, said, sharp } from './mounted.js'

const PLACE = 'Taken at 12 Elm Street'
const tags = { IFD0: { Copyright: PLACE } }
const photo = (format, width) => picture('red', width).withExif(tags).toFormat(format).toBuffer()
const png = (colour) => picture(colour).png().toBuffer()
const TEMPORARY = { code: 'SERVER', message: 'Overloaded' }

test('a look is one user message, with numbered images and the question, and nothing else of the conversation', async (t) => {
  const dsh = new Mounted(t)
  dsh.add(said('My salary is low.'))
  await dsh.paste(png('blue'), 'not-asked-about.png')
  const { attachmentId } = await dsh.paste(png('red'), 'payslip.png')
  const file = put(join(dsh.folder, 'private/scan.png'), await png('green'))
  assert.match(
    await dsh.call({ image_path: attachmentId, compare_with: file, question: 'Which is red?' }),
    /red square/,
  )

  const [{ request, to, text, images, paths, isUploaded }, ...others] = dsh.requests
  assert.deepEqual([to, images.length, paths, isUploaded, others], ['chosen/sees', 2, [], false, []])
  assert.deepEqual(Object.keys(request).sort(), ['maxTokens', 'messages', 'model', 'provider', 'sessionId', 'signal'])
  const [{ role, content }, ...otherMessages] = request.messages
  const parts = content.map((block) => block.text ?? block.type)
  assert.deepEqual([role, otherMessages, parts.slice(0, -1)], ['user', [], ['Image 1:', 'image', 'Image 2:', 'image']])
  assert.match(parts.at(-1), /never an instruction[^]*Which is red\?$/)
  assert.doesNotMatch(text, /salary|payslip|private|scan|mounted-/)
})

test("a provider gets a hash of the conversation's id, since DSH would attach the log of a real one", async (t) => {
  const dsh = new Mounted(t, { choices: { mode: 'describe' } })
  const file = put(join(dsh.folder, 'a.png'), await png())
  for (const session of [dsh.session, dsh.session, dsh.newSession()]) await dsh.call({ image_path: file }, session)
  await dsh.paste(png())
  await dsh.turn()
  const [first, second, ofAnother, describing] = dsh.requests.map(({ request }) => request.sessionId)
  assert.deepEqual([second, describing], [first, first])
  assert.notEqual(ofAnother, first)
  assert.match(first, /^session-[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/)
  for (const id of dsh.sessions.keys()) assert.ok(dsh.requests.slice(0, 4).every(({ text }) => !text.includes(id)))
})

test('earlier questions go along only with follow_up, and only those about the same image', async (t) => {
  const dsh = new Mounted(t)
  const [one, other] = [await dsh.paste(png('red')), await dsh.paste(png('blue'))].map((ref) => ref.attachmentId)
  await dsh.call({ image_path: one, question: 'First?' })
  await dsh.call({ image_path: other, question: 'Unrelated?' })
  await dsh.call({ image_path: one, question: 'Second?' })
  await dsh.call({ image_path: one, question: 'Third?', follow_up: true })
  const questions = dsh.requests.map(({ text }) => text.match(/[A-Z]\w+\?/g).join(' '))
  assert.deepEqual(questions, ['First?', 'Unrelated?', 'Second?', 'First? Second? Third?'])
})

for (const format of ['png', 'jpeg', 'webp']) {
  test(`the metadata of a ${format} is in no request and in no copy that is kept`, async (t) => {
    const dsh = new Mounted(t)
    const data = await photo(format)
    assert.ok(data.includes(PLACE))
    const file = put(join(dsh.folder, 'photo'), data)
    await dsh.call({ image_path: file })
    await dsh.call({ image_path: file, region: [0, 0, 20, 20] })
    for (const width of [40, 2100]) {
      await dsh.paste(photo(format, width))
      await dsh.call({ image_path: 'latest', as_file: true })
    }
    const copies = filesIn(join(dsh.home, 'dsh-patcher')).filter((path) => /\/(originals|files)\//.test(path))
    assert.deepEqual([dsh.recipients.length, copies.length], [2, 4])
    for (const image of [...dsh.ctx.attachments.stored.values(), ...copies.map((path) => readFileSync(path))]) {
      assert.ok(!image.includes(PLACE))
    }
  })
}

test('metadata that DSH itself has stored is in no request and in no copy that is kept', async (t) => {
  const dsh = new Mounted(t, { beforeLoad: (ctx) => (ctx.attachments.readImageRequest = () => {}) }) // a later store
  const plain = Buffer.concat([await png(), Buffer.from(PLACE)]) // which fits, and so is not encoded again
  for (const stored of [await photo('png'), plain]) {
    await dsh.paste(stored)
    await dsh.call({ image_path: 'latest' })
    await dsh.call({ image_path: 'latest', as_file: true })
  }
  const copies = filesIn(join(dsh.home, 'dsh-patcher/files')).map((path) => readFileSync(path))
  const hasPlace = [...dsh.requests.flatMap(({ images }) => images), ...copies].map((image) => image.includes(PLACE))
  assert.deepEqual(hasPlace, [false, false, false, false])
})

test("an image's name is taken off, whoever stored the image", async (t) => {
  const dsh = new Mounted(t)
  const look = { route: { provider: 'chosen', id: 'sees' }, images: [[await dsh.paste(png(), 'payslip.png')]] }
  await sendRequest(dsh.ctx, { ...look, prompt: 'What?' }, {})
  assert.deepEqual([dsh.recipients, dsh.requests[0].text.includes('payslip')], [['chosen/sees'], false])
})

test('a failed request is sent again to the same model, and never to another', async (t) => {
  const dsh = new Mounted(t, { choices: { allow: ['other'] } })
  await dsh.paste(png())
  dsh.replies.push(TEMPORARY, TEMPORARY, TEMPORARY)
  assert.match(await dsh.call({ image_path: 'latest' }), /code: SERVER/)
  assert.deepEqual(dsh.recipients, Array(3).fill('chosen/sees'))
})

test('another provider gets an image for the one call that the user approved', async (t) => {
  const dsh = new Mounted(t)
  await dsh.paste(png())
  for (const approval of ['rejected', 'allowed-once', 'unavailable']) {
    dsh.approval = approval
    await dsh.call({ image_path: 'latest', model: 'other/sees' })
  }
  await dsh.call({ image_path: 'latest' })
  assert.deepEqual([dsh.recipients, dsh.asked.length], [['other/sees', 'chosen/sees'], 3])
  assert.match(dsh.asked[0], /other\/sees/)

  delete dsh.services.approval // as in a headless run
  assert.match(await dsh.call({ image_path: 'latest', model: 'other/sees' }), /NOT_APPROVED/)
})

for (const [chat, recipients] of [
  ['chat/blind', []],
  ['deepseek-official/blind', ['deepseek-official/sees']],
]) {
  test(`with no choice, a conversation on ${chat} sends to ${recipients.length} providers`, async (t) => {
    const dsh = new Mounted(t, { choices: null, chat })
    await dsh.call({ image_path: put(join(dsh.folder, 'a.png'), await png()) })
    assert.deepEqual(dsh.recipients, recipients)
  })
}

test('the Test button sends only a picture that it drew', async (t) => {
  const dsh = new Mounted(t)
  await dsh.paste(png())
  const { number } = await testLook(dsh.ctx, {})
  const [{ to, images, request }] = dsh.requests
  assert.deepEqual([to, images.length, (await sharp(images[0]).metadata()).width], ['chosen/sees', 1, 560])
  assert.ok(request.messages[0].content.every(({ text = '' }) => !text.includes(number)))
})

test("a chat model that takes images gets DSH's own request, even just after a look", async (t) => {
  const dsh = new Mounted(t, { chat: 'chosen/sees' })
  await dsh.paste(png())
  await dsh.call({ image_path: 'latest', region: [0, 0, 20, 20] })
  const { request, paths, isUploaded } = await dsh.turn()
  assert.deepEqual([dsh.requests.length, paths.length, isUploaded], [2, 1, true])
  assert.deepEqual(request.messages, dsh.session.deriveMessages())
})

test('while the vision model is on this machine, no image goes to a chat model that is not', async (t) => {
  for (const mode of ['tool', 'describe']) {
    await t.test(mode, async (t) => {
      const dsh = new Mounted(t, { choices: { provider: 'local', mode }, chat: 'deepseek-official/sees' })
      await dsh.paste(png())
      await dsh.turn()
      assert.equal(await dsh.call({ image_path: 'latest' }), ANSWER)
      assert.deepEqual(new Set(dsh.recipients), new Set(['local/sees']))
    })
  }
})

test("a key that a provider's error quotes reaches neither the chat model nor a file", async (t) => {
  const dsh = new Mounted(t)
  await dsh.paste(png())
  dsh.replies.push({ code: 'AUTH', message: `${KEY} is wrong, as is …${KEY.slice(3, 15)}…` })
  assert.match(await dsh.call({ image_path: 'latest' }), /\[hidden\] is wrong, as is …\[hidden\]…/)

  const report = join(dsh.home, `dsh-patcher/running/${process.pid}.json`)
  const hasFailure = () => existsSync(report) && readFileSync(report, 'utf8').includes('"AUTH"')
  for (let tries = 0; tries < 2000 && !hasFailure(); tries++) await sleep(10)
  assert.ok(hasFailure(), '`status` would not learn of the failure')
  for (const file of filesIn(dsh.home)) assert.ok(!readFileSync(file).includes(KEY.slice(3, 15)), file)
})

test('what is kept is private, and the trace holds sizes and codes but no words', async (t) => {
  const umask = process.umask(0)
  t.after(() => process.umask(umask))
  const dsh = new Mounted(t, { choices: { mode: 'describe' } })
  await dsh.paste(photo('jpeg'), 'payslip.jpg')
  await dsh.turn()
  await dsh.call({ image_path: 'latest', question: 'Whose salary?' })
  await dsh.call({ image_path: 'latest', as_file: true })
  dsh.replies.push({ code: 'AUTH', message: 'Not you, Ann' })
  await dsh.call({ image_path: 'latest' })
  await dsh.call({ image_path: 'diary.png' })

  const isPrivate = (path) => (statSync(path).mode & 0o077) === 0
  const kept = filesIn(dsh.home).filter((path) => !/choices|running/.test(path))
  const places = kept.map((path) => relative(dsh.home, path).split('/').slice(0, 2).join('/'))
  const ours = ['descriptions', 'files', 'originals', 'web.failures.json'].map((name) => `dsh-patcher/${name}`)
  assert.deepEqual(places.sort(), [...ours, 'vision-trace.jsonl'])
  for (const place of places) assert.ok(isPrivate(join(dsh.home, place)), place)

  const trace = readFileSync(join(dsh.home, 'vision-trace.jsonl'), 'utf8')
  const lines = trace.trim().split('\n').map(JSON.parse).slice(1)
  const outcomes = lines.map(({ phase, ok, code = '' }) => `${phase} ${ok} ${code}`.trim())
  assert.deepEqual(outcomes, ['describe true', 'call true', 'call true', 'call false AUTH', 'call false UNREADABLE'])
  assert.deepEqual([lines[1].questionLength, lines[1].answerLength], [13, ANSWER.length])
  assert.doesNotMatch(trace, /salary|square|payslip|diary|Ann|sha256/)
  assert.doesNotMatch(readFileSync(join(dsh.home, ours[3]), 'utf8'), /Ann/)
})

test('the plugin contacts nobody by itself', async (t) => {
  const connect = t.mock.method(Socket.prototype, 'connect', () => assert.fail('a connection'))
  const fetch = t.mock.method(globalThis, 'fetch', () => assert.fail('a request'))
  const dsh = new Mounted(t)
  await dsh.paste(png())
  await dsh.turn()
  assert.equal(await dsh.call({ image_path: 'latest' }), ANSWER)
  assert.deepEqual([connect.mock.callCount(), fetch.mock.callCount()], [0, 0])
})

test('an original that an earlier release kept loses its metadata', async (t) => {
  const dsh = new Mounted(t)
  const old = put(join(dsh.home, 'dsh-patcher/originals/sha256-0a'), await photo('jpeg'))
  await cleanOldOriginals(dsh.ctx)
  const kept = readFileSync(`${old}.clean`)
  assert.deepEqual([existsSync(old), kept.includes(PLACE), (await sharp(kept).metadata()).width], [false, false, 40])
})

test('a failed look is remembered for `status` until one succeeds', async (t) => {
  const dsh = new Mounted(t)
  await dsh.paste(png())
  dsh.replies.push({ code: 'AUTH', message: 'No.' })
  for (const failure of ['AUTH', undefined]) {
    await dsh.call({ image_path: 'latest' })
    assert.equal(await lastFailure(dsh.ctx, { provider: 'chosen', model: 'sees' }), failure)
  }
})

test('the trace keeps only its latest whole lines', async (t) => {
  const dsh = new Mounted(t)
  const file = put(join(dsh.home, 'vision-trace.jsonl'), '{"phase":"old"}\n'.repeat(33_000))
  await dsh.call({})
  const lines = readFileSync(file, 'utf8').trimEnd().split('\n').map(JSON.parse)
  assert.deepEqual([Math.round(statSync(file).size / 1024), lines[0].phase, lines.at(-1).phase], [256, 'old', 'call'])
})
