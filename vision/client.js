// The browser half: a card for each call, the Evidence view and the route picker.
// DSH joins this file to other plugins' scripts, so it declares nothing at the top level.

window.__ModuleLoader__.load({
  id: 'dsh-patcher-vision',
  factory(fromHost) {
    const ID = 'dsh-patcher-vision'
    const TOOL = 'deepseek_vision'
    /** English, then Chinese. Keys in capitals are the refusals of lib/picker.js. */
    const WORDS = {
      vision: ['Vision', '视觉'],
      evidence: ['Evidence', '证据'],
      describe: ['Describe in full', '完整描述'],
      looking: ['Looking…', '查看中…'],
      failed: ['Failed', '失败'],
      stopped: ['Stopped', '已停止'],
      steppedAside: ["Left to the conversation's model", '交由对话模型查看'],
      question: ['Question', '问题'],
      summary: ['Summary', '摘要'],
      answer: ['Answer', '回答'],
      text: ['Text found', '识别到的文字'],
      uncertainties: ['Uncertainties', '不确定之处'],
      notes: ['Notes', '备注'],
      none: ['None', '无'],
      noCalls: ['No vision calls in this conversation yet.', '此对话还没有视觉调用。'],
      older: ['Look for earlier calls', '查找更早的调用'],
      route: ['Vision model', '视觉模型'],
      routeHint: [
        'Looks at images for text-only models, from the next call on. Add models and API keys under Models.',
        '替纯文本模型查看图片，从下一次调用起生效。模型和 API 密钥请在“模型”页添加。',
      ],
      notChosen: ['Not chosen', '未选择'],
      noRoutes: ['No model declares image input.', '没有声明支持图片输入的模型。'],
      unreachable: ['This page cannot reach the vision settings.', '此页面无法访问视觉设置。'],
      NO_IMAGE_INPUT: ['Not changed: that model does not declare image input.', '未更改：该模型未声明支持图片输入。'],
      CHOICES_UNREADABLE: [
        'Not changed: the saved choices cannot be read. Run dsh-patcher status.',
        '未更改：无法读取已保存的设置，请运行 dsh-patcher status。',
      ],
      NOT_SAVED: ['Not changed: the choice could not be saved.', '未更改：无法保存设置。'],
    }
    const STYLE = `
      .dpv-line { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
      .dpv-gist, .dpv-status { font-size: var(--dsh-content-font-size-secondary, 14px); line-height: 24px;
        color: var(--dsw-alias-label-tertiary) }
      .dpv-status { flex: none; max-width: 45% }
      .dpv-dot { flex: none; width: 2px; height: 2px; margin: 0 8px; border-radius: 1px; background: var(--dsw-alias-label-caption) }
      .dpv-body { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 12px 16px; margin: 4px 0 4px 4px; padding: 12px 14px;
        border: 1px solid var(--dsw-alias-border-l1); border-radius: 12px;
        background: var(--dsw-alias-markdown-code-block); color: var(--dsw-alias-label-primary) }
      .dpv-sections { display: grid; flex: 1 1 300px; gap: 10px; min-width: 0 }
      .dpv-text { max-height: 260px; overflow: auto; font-size: 13px; line-height: 20px; white-space: pre-wrap; overflow-wrap: anywhere }
      .dpv-label { font-size: 12px; line-height: 20px; color: var(--dsw-alias-label-tertiary) }
      .dpv-error { color: var(--dsw-alias-state-error-primary) }
      .dpv-images { display: flex; flex-wrap: wrap; align-items: flex-end; gap: 8px 12px; min-width: 0 }
      .dpv-images figure { max-width: min(240px, 100%); margin: 0 }
      .dpv-images img { display: block; box-sizing: border-box; max-width: 100%; max-height: 120px; margin-bottom: 2px;
        border: 1px solid var(--dsw-alias-border-l2); border-radius: 8px }
      .dpv-evidence { display: flex; flex-direction: column; gap: 12px; box-sizing: border-box; width: 100%;
        max-width: var(--dsh-chat-content-width, 748px); margin: 0 auto; padding: 16px }
      .dpv-evidence > p, .dpv-evidence > button { align-self: center }
      .dpv-button { display: flex; align-items: center; gap: 4px; max-width: 180px; height: 28px; padding: 0 6px 0 8px; border: 0;
        border-radius: var(--dsw-radius-sm, 18px); background: none; color: var(--dsw-alias-label-secondary); font: inherit; font-size: 13px; cursor: pointer }
      .dpv-button svg { flex: none }
      .dpv-button span { display: var(--dsh-composer-model-text-display, block) }
      .dpv-setting { display: flex; align-items: center; justify-content: space-between; gap: 24px; padding: 16px 0; font-size: 14px; line-height: 22px }
      .dpv-setting .dpv-button { gap: 8px; max-width: 240px; height: 36px; padding: 0 14px; font-size: 14px;
        background: var(--dsw-alias-bg-module-platform); color: var(--dsw-alias-label-primary) }
      button.dpv-button:hover { background: var(--dsw-alias-interactive-bg-hover) }
      .dpv-problem { display: block; max-width: 240px; white-space: normal }`
    const EYE = 'M1 8q2.6-4.8 7-4.8T15 8q-2.6 4.8-7 4.8T1 8Zm4.9 0a2.1 2.1 0 1 0 4.2 0 2.1 2.1 0 1 0-4.2 0Z'
    const CHEVRON = 'm4.5 6.5 3.5 3.5 3.5-3.5'

    /** @param {PageContext} ctx */
    function mount(ctx) {
      /** @type {PageReact} */
      const { createElement: h, useState, useEffect } = fromHost('react')
      const { DisclosureRow, Menu } = fromHost('@deepseek-ai/dsh-client-ui-primitives')
      const sessionOf = (/** @type {string} */ id) => ctx.get('sessions')?.binding?.(id)?.session
      /** DSH's own icons change their names between releases. @param {string} d */
      const icon = (d) =>
        h(
          'svg',
          { width: 14, height: 14, viewBox: '0 0 16 16', 'aria-hidden': true },
          h('path', { d, fill: 'none', stroke: 'currentColor', strokeWidth: 1.2 }),
        )

      /** @param {{image: Evidence['images'][0], sessionId: string}} props */
      function Thumbnail({ image: { id, label, attached }, sessionId }) {
        const [src, setSrc] = useState('')
        useEffect(() => {
          if (!attached) return
          const load = async () => {
            const read = await sessionOf(sessionId)?.readAttachment(id)
            return read?.ok
              ? URL.createObjectURL(new Blob([read.value.data], { type: read.value.attachment.mediaType }))
              : ''
          }
          const url = load().catch(() => '') // the name alone is shown then
          url.then(setSrc)
          return () => void url.then(URL.revokeObjectURL)
        }, [id, attached, sessionId])
        const caption = h('figcaption', { className: 'dpv-label dpv-line', title: label }, label)
        return h('figure', null, src && h('img', { src, alt: label }), caption)
      }

      /** @param {{block: CallBlock, sessionId: string, t: Translate, startsOpen?: boolean}} props */
      function Card({ block, sessionId, t, startsOpen = false }) {
        const [open, setOpen] = useState(startsOpen)
        const { question, status, images, sections, failure } = readCall(block, t)
        const tone = failure ? 'dpv-error' : ''
        const collapsedContent = [
          h('span', { key: 1, className: 'dpv-dot' }),
          h('span', { key: 2, className: 'dpv-gist dpv-line' }, question),
          status && h('span', { key: 3, className: 'dpv-dot' }),
          h('span', { key: 4, className: `dpv-status dpv-line ${tone}`, title: status }, status),
        ]
        const thumbnails = images.map((image, key) => h(Thumbnail, { key, image, sessionId }))
        const texts = Object.entries({ question, ...sections, failed: failure }).map(
          ([key, text]) =>
            text &&
            h(
              'section',
              { key, 'aria-label': t(key) },
              h('div', { className: 'dpv-label' }, t(key)),
              h('div', { className: `dpv-text ${key === 'failed' ? tone : ''}` }, text),
            ),
        )
        const row = { icon: icon(EYE), title: t('vision'), collapsedContent, open, onToggle: () => setOpen(!open) }
        return h(
          DisclosureRow,
          { ...row, className: 'dpv-card', expandable: true, expandOnRowClick: true, keepContentWhenOpen: true },
          h(
            'div',
            { className: 'dpv-body' },
            images.length > 0 && h('div', { className: 'dpv-images' }, thumbnails),
            h('div', { className: 'dpv-sections' }, texts),
          ),
        )
      }

      /** @param {SessionProps} props */
      function EvidenceView({ t, sessionId, useSession, useChat }) {
        // From 0.1.2 the transcript has a hook of its own.
        const nodes = useChat ? useChat((chat) => chat.legacy?.nodes) : useSession((session) => session.nodes)
        const hasMore = useSession((session) => session.hasMore)
        const disabled = useSession((session) => session.loadingOlder)
        const calls = visionCalls(nodes)
        const onClick = () => sessionOf(sessionId)?.loadOlder()
        return h(
          'div',
          { className: 'dpv-evidence' },
          hasMore && h('button', { type: 'button', className: 'dpv-button', disabled, onClick }, t('older')),
          calls.map((block) => h(Card, { key: block.callId, block, sessionId, t, startsOpen: true })),
          nodes && !hasMore && calls.length === 0 && h('p', { className: 'dpv-gist' }, t('noCalls')),
        )
      }

      /** @param {{t: Translate, inSettings?: boolean}} props */
      function Picker({ t, inSettings }) {
        const [known, setKnown] = useState(/** @type {Routes | null} */ (null))
        const [problem, setProblem] = useState('')
        const [open, setOpen] = useState(false)
        /** @param {string} method @param {object} payload */
        async function call(method, payload = {}) {
          const result = await ctx
            .get('connection')
            .rpc?.call(`/${ID}`, method, payload)
            .catch(() => undefined)
          setProblem(result?.ok ? '' : (result?.error.message ?? 'unreachable'))
          if (result?.ok) setKnown(result.value)
          return result?.ok
        }
        useEffect(() => {
          // The route also changes in the other picker, in other tabs and in a terminal.
          const refresh = () => void call('routes')
          const events = [ID, 'focus']
          refresh()
          events.forEach((event) => window.addEventListener(event, refresh))
          return () => events.forEach((event) => window.removeEventListener(event, refresh))
        }, [])
        if (!known) return inSettings && problem ? h('p', { className: 'dpv-gist' }, t(problem)) : null

        const { chosen, routes } = known
        const current = routes.find((route) => idOf(route) === idOf(chosen))
        const name = current?.name || chosen.model || t('notChosen')
        const items = routes.flatMap((route, index) => [
          ...(route.provider === routes[index - 1]?.provider
            ? []
            : [{ type: 'label', id: route.provider, text: route.providerName }]),
          { id: idOf(route), label: route.name || route.model },
        ])
        const remark = problem || (routes.length === 0 && 'noRoutes')
        const text = remark && h('span', { role: 'alert', className: 'dpv-problem dpv-error' }, t(remark))
        const onClick = () => {
          if (!open) call('routes')
          setOpen(!open)
        }
        const title = `${t('route')}: ${name}`
        const anchor = h(
          'button',
          {
            type: 'button',
            className: 'dpv-button',
            title,
            'aria-label': title,
            'aria-haspopup': 'menu',
            'aria-expanded': open,
            onClick,
          },
          !inSettings && icon(EYE),
          h('span', { className: 'dpv-line' }, name),
          icon(CHEVRON),
        )
        /** A refusal leaves the menu open, with the reason under it. @param {string} id */
        async function onSelect(id) {
          if (!(await call('pick', JSON.parse(id)))) return
          setOpen(false)
          window.dispatchEvent(new Event(ID))
        }
        const menu = h(Menu, {
          ...{ open, anchor, items, onSelect, selectedId: idOf(chosen), onClose: () => setOpen(false) },
          ...{ portal: true, align: 'end', side: inSettings ? 'bottom' : 'top' },
          footer: text ? [{ type: 'label', id: 'remark', text }] : undefined,
        })
        if (!inSettings) return menu
        const words = h('div', null, t('route'), h('div', { className: 'dpv-label' }, t('routeHint')))
        return h('div', { className: 'dpv-setting' }, words, menu)
      }

      const inLanguage = (/** @type {number} */ column) =>
        Object.fromEntries(Object.entries(WORDS).map(([key, words]) => [key, words[column]]))
      ctx.effect(() => ctx.locale.register(ID, { en: inLanguage(0), zh: inLanguage(1) }))
      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: STYLE })
        style.dataset.plugin = ID // or DSH gives it to the next plugin that loads
        document.head.append(style)
        return () => style.remove()
      })
      const t = ctx.locale.bind(ID)
      /** It waits for the slot, for ever on a host that has none. @param {PageContext} scope @param {string} name @param {object} entry @param {Function} view */
      const fill = (scope, name, entry, view) =>
        scope.slots.inject(name, () => orLeftOut(() => scope.slots.register({ name, locale: ID, ...entry }, view)))
      if (DisclosureRow) {
        fill(ctx, 'tool.call.toolview', { key: TOOL }, Card)
        fill(ctx, 'conversation.view', { id: ID, order: 50, label: () => t('evidence') }, EvidenceView)
      }
      if (!Menu) return
      ctx.inject(['connection'], (scope) => {
        const tab = { id: ID, order: 50, label: () => t('vision'), inject: () => ({ inSettings: true }) }
        fill(scope, 'settings.plugins.tab', tab, Picker)
        fill(scope, 'conversation.input.right', { id: ID }, Picker)
      })
    }

    /** @param {Route} route */
    function idOf({ provider, model }) {
      return JSON.stringify({ provider, model })
    }

    /** Those made from inside a program too. @param {CallBlock[]} blocks @returns {CallBlock[]} */
    function visionCalls(blocks = []) {
      const isOurs = (/** @type {CallBlock} */ block) => block.call?.name === TOOL || block.meta?.deepseekVision
      return blocks.flatMap((block) => (isOurs(block) ? [block] : visionCalls(block.subCalls)))
    }

    /** What a card shows. A call that failed, or was made from inside a program, left only text. @param {CallBlock} block @param {Translate} t */
    function readCall(block, t) {
      const evidence = block.meta?.deepseekVision
      const question = evidence?.question || questionIn(block.call?.argsRaw ?? block.argsRaw) || t('describe')
      const plain = { question, status: '', images: evidence?.images ?? [], sections: {}, failure: '' }
      const output = (block.content ?? []).map((part) => part.text ?? '').join('\n')
      if (!block.kind) return { ...plain, status: t('looking') }
      if (block.error?.code === 'interrupted') return { ...plain, status: t('stopped') }
      if (block.isError)
        return { ...plain, status: t('failed'), failure: output.replace(/^Error: /, '') || t('failed') }
      if (!evidence) return { ...plain, sections: { answer: output } }
      if (evidence.steppedAside) return { ...plain, status: t('steppedAside') }
      const { reading, answer, notes, model } = evidence
      const found = reading && {
        summary: reading.summary,
        answer: numbered(reading.answers),
        text: reading.text || t('none'),
        uncertainties: reading.uncertainties.join('\n') || t('none'),
      }
      return { ...plain, status: model, sections: { ...(found ?? { answer }), notes: notes.join('\n') } }
    }

    /** A model wrote these arguments, and may still be writing them. */
    function questionIn(argsRaw = '') {
      try {
        return numbered([JSON.parse(argsRaw).question].flat().filter((each) => typeof each === 'string'))
      } catch {
        return ''
      }
    }

    /** @param {string[]} lines */
    function numbered(lines) {
      return lines.map((line, index) => (lines.length > 1 ? `${index + 1}. ${line}` : line)).join('\n')
    }

    /** @param {() => unknown} add */
    function orLeftOut(add) {
      try {
        return add()
      } catch (error) {
        console.warn(`${ID} left out a part that this DSH cannot show.`, error)
        return () => {}
      }
    }

    // No `inject` of its own: DSH shows no page at all while a plugin waits for a service, or after one has thrown.
    return {
      /** @param {PageContext} ctx */
      apply: (ctx) => void ctx.inject(['slots', 'locale'], (scope) => void orLeftOut(() => mount(scope))),
    }
  },
})
