// Everything that the page says: English, then Chinese.

const CARDS = {
  vision: ['Vision', '视觉'],
  describe: ['Describe in full', '完整描述'],
  measure: ['Measure', '测量'],
  asFile: ['Give as a file', '提供为文件'],
  looking: ['Looking…', '查看中…'],
  failed: ['Failed', '失败'],
  stopped: ['Stopped', '已停止'],
  stoppedHint: ['The call was stopped before it had an answer.', '调用在得到回答之前已停止。'],
  steppedAside: ["Left to the conversation's model", '交由对话模型查看'],
  question: ['Question', '问题'],
  summary: ['Summary', '摘要'],
  answer: ['Answer', '回答'],
  text: ['Text found', '识别到的文字'],
  uncertainties: ['Uncertainties', '不确定之处'],
  notes: ['Notes', '备注'],
  none: ['None', '无'],
  said: ['The provider said', '提供方的原话'],
  toldModel: ['What the chat model was told', '告知对话模型的内容'],
  seconds: ['{seconds} s', '{seconds} 秒'],
  tokens: ['{input} tokens in, {output} out', '输入 {input} token，输出 {output} token'],
  noModel: ['no model was called', '未调用模型'],
  image: ['Image {number}', '图 {number}'],
  tile: ['{name}, tile {tile} of {tiles}', '{name}，第 {tile}/{tiles} 块'],
  tiles: ['Sent as {tiles} tiles', '分 {tiles} 块发送'],
  region: ['Region [{box}]', '区域 [{box}]'],
  enlarge: ['Enlarge {title}', '放大{title}'],
  actualSize: ['Actual size', '实际大小'],
  fit: ['Fit to window', '适应窗口'],
  close: ['Close', '关闭'],
  imageNotLoaded: ['The image could not be loaded.', '无法加载图片。'],
  copy: ['Copy', '复制'],
  copied: ['Copied', '已复制'],
  code: ['Code', '代码'],
  wrap: ['Wrap lines', '自动换行'],
  unwrap: ['Do not wrap lines', '取消自动换行'],
}

const EVIDENCE = {
  evidence: ['Evidence', '证据'],
  loading: ['Loading…', '加载中…'],
  noLooks: ['No image has been looked at in this conversation yet.', '此对话还没有查看过图片。'],
  subagents: ["A subagent's looks are listed in its own conversation.", '子代理查看的图片列在它自己的对话中。'],
  logUnreadable: ["DSH could not read this conversation's log.", 'DSH 无法读取此对话的记录。'],
  describeMode: ['Describe mode', '描述模式'],
  description: ['Description', '描述'],
  notDescribed: ['Not described', '尚无描述'],
  notDescribedHint: [
    "No description is stored. It is still being written, the vision model failed, or the conversation's model sees images itself.",
    '没有已保存的描述：可能仍在生成、视觉模型调用失败，或对话模型自己就能看图。',
  ],
}

/** Keys in capitals are the codes of lib/page/routes.js, lib/page/server.js and host.js. */
const PICKER = {
  route: ['Vision model', '视觉模型'],
  routeHint: [
    'Looks at images for text-only models, from the next call on.',
    '替纯文本模型查看图片，从下一次调用起生效。',
  ],
  imagesGoTo: ['Images go to', '图片发送给'],
  notChosen: ['Not chosen', '未选择'],
  search: ['Search models and providers', '搜索模型或提供方'],
  noMatch: ['No image model found.', '没有找到图片模型。'],
  withoutKey: ['{name} (no API key)', '{name}（缺少 API 密钥）'],
  missing: ['Is a model missing?', '找不到某个模型？'],
  onlyMarked: ['Only models that are marked as taking images are listed.', '这里只列出标记为支持图片输入的模型。'],
  unlisted: [
    'DSH lists none for: {names}. A provider may list none until it has its key.',
    '以下提供方没有列出这样的模型：{names}。缺少密钥的提供方可能不会列出模型。',
  ],
  markOnPage: [
    'Under Settings > Models, edit the provider, open the model’s options and tick Image.',
    '请在“设置 > 模型”中编辑该提供方，打开模型选项并勾选“图片”。',
  ],
  markInFile: [
    "This DSH's Models page cannot mark a model. In {file}, add this line under the model's id, with the same indent:",
    '此版本 DSH 的“模型”页无法标记模型。请在 {file} 中该模型的 id 下方，以相同缩进添加这一行：',
  ],
  openModels: ['Open Models', '打开“模型”页'],
  reload: ['Reload', '刷新页面'],
  reloadNeeded: ['Reload needed', '需要刷新页面'],
  NOT_CHOSEN: ['No vision model is chosen yet. Choose one from the list.', '还没有选择视觉模型，请从列表中选择。'],
  NO_PROVIDER: [
    'DSH no longer has this provider. Choose another model, or add it again under Settings > Models.',
    'DSH 中已没有这个提供方。请另选模型，或在“设置 > 模型”中重新添加。',
  ],
  NO_MODEL: [
    'The provider no longer has this model. Choose another, or add it again under Settings > Models.',
    '提供方已没有这个模型。请另选模型，或在“设置 > 模型”中重新添加。',
  ],
  NO_IMAGE_INPUT: [
    'This model is not marked as taking images. Choose another.',
    '这个模型未标记为支持图片输入，请另选模型。',
  ],
  NO_KEY: [
    'This provider has no API key. Enter it under Settings > Models.',
    '这个提供方缺少 API 密钥，请在“设置 > 模型”中填写。',
  ],
  NOT_OFFERED: [
    'Not changed: that model is gone, or no longer takes images.',
    '未更改：该模型已不存在，或不再支持图片输入。',
  ],
  CHOICES_UNREADABLE: [
    'Not changed: the saved choices cannot be read. Run dsh-patcher status.',
    '未更改：无法读取已保存的设置，请运行 dsh-patcher status。',
  ],
  CHOICES_NOT_SAVED: [
    'Not changed: the choice could not be saved. Run dsh-patcher doctor.',
    '未更改：无法保存设置，请运行 dsh-patcher doctor。',
  ],
  FAILED: ['DSH could not answer. Run dsh-patcher doctor.', 'DSH 未能应答，请运行 dsh-patcher doctor。'],
  NO_CONNECTION: ['This page cannot reach the vision plugin.', '此页面无法连接视觉插件。'],
  REMOVED: ['The vision plugin was removed from DSH. Reload this page.', '视觉插件已从 DSH 中移除，请刷新此页面。'],
}

/** The cause and the next step, for each code that a failed call ends with. */
const FAILURES = {
  MISSING_CREDENTIAL: [
    'The vision model has no API key. Enter it under Settings > Models.',
    '视觉模型缺少 API 密钥。请在“设置 > 模型”中填写。',
  ],
  INVALID_CREDENTIAL: [
    "The vision model's API key is malformed. Enter it again under Settings > Models.",
    '视觉模型的 API 密钥格式有误。请在“设置 > 模型”中重新填写。',
  ],
  AUTH: [
    "The vision model's provider refused the API key. Check it under Settings > Models.",
    '视觉模型的提供方拒绝了 API 密钥。请在“设置 > 模型”中检查。',
  ],
  FORBIDDEN: [
    'The provider denied access to this model. Check your account and its region, or choose another vision model.',
    '提供方拒绝访问这个模型。请检查账号权限和所在地域，或另选视觉模型。',
  ],
  RATE_LIMIT: [
    'The provider is limiting requests. Wait a minute, then ask again.',
    '提供方正在限流。请稍等一分钟再问。',
  ],
  QUOTA: [
    'The account has no quota left. Top it up, or choose another vision model.',
    '账号的额度已用完。请充值，或另选视觉模型。',
  ],
  TIMEOUT: [
    'The vision model did not answer in time. Ask again with fewer images, or choose a faster model.',
    '视觉模型未能及时回答。请减少图片后再问，或改用更快的模型。',
  ],
  SERVER: [
    "The provider's server failed. Ask again later, or choose another vision model.",
    '提供方的服务出错。请稍后再问，或另选视觉模型。',
  ],
  UNREACHABLE: [
    'The provider could not be reached. Check your network and proxy, and its address under Settings > Models.',
    '无法连接提供方。请检查网络和代理，以及“设置 > 模型”中的地址。',
  ],
  REJECTED: [
    'The provider refused this request. Try another image, or choose another vision model.',
    '提供方拒绝了这次请求。请换一张图片，或另选视觉模型。',
  ],
  EMPTY_RESPONSE: [
    'The vision model sent an empty reply. Ask again in other words.',
    '视觉模型的回复为空。请换个说法再问。',
  ],
  TRUNCATED: [
    'The answer was cut off at its token limit. Ask for less, or raise max_tokens in the choices file in $DSH_HOME/dsh-patcher.',
    '回答达到 token 上限而被截断。请少问一些，或在 $DSH_HOME/dsh-patcher 下的 choices 文件中调高 max_tokens。',
  ],
  NO_ROUTE: [
    'The vision model is not available. Choose one with the button beside the model selector.',
    '视觉模型不可用。请用模型选择器旁的按钮选择一个。',
  ],
  NOT_APPROVED: [
    'The chat model asked for a provider or a private address that you have not approved. To allow it, name it in your message.',
    '对话模型想使用未经你同意的提供方或内网地址。如要允许，请在消息中写明。',
  ],
  DOWNLOAD: [
    'The image could not be downloaded. Check its address, or paste the image.',
    '无法下载图片。请检查地址，或直接粘贴图片。',
  ],
  DOWNLOAD_DENIED: [
    "The image's server wants a login. Download the image yourself, and paste it.",
    '图片所在的服务器要求登录。请自行下载后粘贴图片。',
  ],
  TOO_LARGE: ['The image is too large. Send a smaller copy, or a part of it.', '图片太大。请缩小或裁剪后再发送。'],
  TOO_MANY_IMAGES: ['One call had too many images. Ask about fewer at a time.', '单次调用的图片太多。请分几次提问。'],
  NOT_AN_IMAGE: [
    'The file is not in an image format that can be read. Convert it to PNG or JPEG.',
    '文件不是可读取的图片格式。请转换为 PNG 或 JPEG。',
  ],
  BAD_IMAGE: [
    'The image could not be decoded. Save it again as PNG or JPEG.',
    '图片无法解码。请重新保存为 PNG 或 JPEG。',
  ],
  BAD_ARGUMENTS: [
    'The chat model called the tool wrongly. If it does not correct itself, ask again.',
    '对话模型调用工具的方式有误。如果它没有自行纠正，请再问一次。',
  ],
  NO_IMAGE: [
    'This conversation holds no image. Paste one, or name a file.',
    '此对话中没有图片。请粘贴图片或给出文件路径。',
  ],
  UNKNOWN_ID: [
    'The chat model named an image that this conversation does not hold. Paste the image again.',
    '对话模型指定的图片不在此对话中。请重新粘贴图片。',
  ],
  AMBIGUOUS_ID: [
    'What the chat model named fits several images. Tell it which one you mean.',
    '对话模型指定的名称对应多张图片。请告诉它你指的是哪一张。',
  ],
  NOT_STORED: ['The image could not be written to disk. Check the free space.', '无法把图片写入磁盘。请检查磁盘空间。'],
  UNREADABLE: [
    'The image could not be read. Check its path and permissions, or paste it.',
    '无法读取图片。请检查路径和权限，或直接粘贴图片。',
  ],
}

export const WORDS = { ...CARDS, ...EVIDENCE, ...PICKER, ...FAILURES }

/** @param {string | undefined} code @returns {code is keyof typeof FAILURES} */
export function hasWords(code) {
  return code !== undefined && Object.hasOwn(FAILURES, code)
}
