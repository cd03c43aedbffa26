import { oneLine } from '../base/text';
import type { NewEntry } from '../log/entries';
import { type History, mediaPartsIn } from '../log/history';
import { textOf, type Turn } from '../log/turns';
import type { ModelProfile } from '../providers/model';
import { PLACEHOLDER_LIKE } from '../request/placeholder';
import type { Omission, Plan } from '../request/plan';

export function noticeEntries(texts: readonly (string | undefined)[]): NewEntry[] {
  return texts.flatMap((text) => (text ? [{ type: 'notice' as const, text }] : []));
}

/** Those that the session has not shown yet. */
export function newNoticeEntries({ branch }: History, texts: readonly (string | undefined)[]): NewEntry[] {
  return noticeEntries(
    texts.filter((text) => !branch.some((entry) => entry.type === 'notice' && entry.text === text)),
  );
}

/** A local server cuts a request that is too long without a word, and the transcript shows nothing of Easel's own cuts. */
export function windowNotice({ tokens, text }: Plan, profile: ModelProfile): string | undefined {
  if (!profile.readsHistory) return undefined;
  const window = `the window of ${profile.ref}, ${profile.contextWindow} tokens`;
  if (tokens > profile.contextWindow)
    return `The request may not fit ${window}. The provider may cut it short or refuse it.`;
  return text.exceedsWindow
    ? `The conversation does not fit ${window}, so long or old parts are left out for the model.`
    : undefined;
}

export function omissionNotice({ media, reason, detail }: Omission, model: string): string {
  const why = {
    aged: 'the image budget of one request is full',
    excluded: 'it is excluded',
    rejected: `${model} has rejected it`,
    missing: 'its original is missing from the store',
    unusable: `it ${detail ?? 'cannot be read'}`,
    'no-vision': `${model} cannot see images`,
  }[reason];
  return `${oneLine(media.name, 200)} was not sent: ${why}.`;
}

/** For a turn that ended well with text alone, where a picture was asked for or pretended. */
export function noImageNotice(turn: Turn, history: History, canMakeImages: boolean): string | undefined {
  const didSomething = turn.entries.some(
    (entry) =>
      (entry.type === 'reply' && (entry.part.type === 'unsaved' || entry.part.type === 'link')) ||
      (entry.type === 'tool-result' && (entry.name === 'generate_image' || entry.changes?.length)) ||
      mediaPartsIn(entry).some(({ media }) => entry.type !== 'prompt' && media.origin === 'generated'),
  );
  if (didSomething) return undefined;
  const invented = [...textOf(turn).matchAll(PLACEHOLDER_LIKE)].some(([, id = '']) => !history.record(id));
  if (!invented && !asksForImage(turn.prompt.text, turn.prompt.sources.length > 0)) return undefined;
  if (!canMakeImages) {
    return `No image was made: ${turn.prompt.model} cannot make images. Choose an image model, or set easel.imageModel.`;
  }
  return `No image was made: the model ${invented ? 'only wrote text that looks like one' : 'replied with text only'}.`;
}

const PICTURE =
  '(?:image|picture|pic|photo(?:graph)?|illustration|drawing|painting|sketch|icon|logo|portrait|wallpaper|poster|banner|artwork|avatar|sticker|thumbnail|sprite|cartoon|mock-?up|meme)s?';
/** After one of these, the picture word only describes a piece of software: "an image loader". */
const SOFTWARE =
  '(?:tags?|elements?|components?|class(?:es)?|functions?|loaders?|upload(?:er|s)?|viewers?|galler(?:y|ies)|carousels?|pickers?|urls?|paths?|files?|folders?|buttons?|fonts?|prompts?|captions?|descriptions?|api|models?|generat(?:or|ion)|processing|resiz\\w+|caches?|pipelines?|sizes?)';
const MAKE =
  '(?:generate|create|make|render|produce|design|give me|show me|i (?:want|need|would like|’d like))';
/** Words that end the object of a verb: "write a function that makes an image" asks for a function. */
const BETWEEN =
  '(?:(?!(?:the|this|these|my|our|that|which|to|for|from|about|with|of|in|on|how|docker|container|disk|system|vm|iso|sure)\\b)[\\w"\'’×-]+,? ){0,6}?';
const OPENING =
  "^(?:(?:please|now|then|also|and|ok(?:ay)?|just|hi|hello|hey|so|next|(?:can|could|would|will) you|i (?:want|need|would like) you to|let['’]s),? )*";

const REQUESTS = [
  new RegExp(`${OPENING}${MAKE} ${BETWEEN}${PICTURE}\\b(?![ -]${SOFTWARE}\\b)`),
  new RegExp(
    `${OPENING}(?:draw|paint|sketch|illustrate)\\b(?! (?:up|out|on|from|attention|(?:an? |the |your )?(?:conclusion|comparison|distinction|parallel|how|why)))`,
  ),
  new RegExp(`^(?:an?|one|two|three|four|\\d+) ${BETWEEN}${PICTURE} of\\b(?!.*\\b(?:is|are|was|were)\\b)`),
  // The commonest ways to ask in other languages.
  /^(?:por favor,? |bitte )?(?:dibuja|desenhe|dessine|zeichne|disegna|нарисуй)/,
  /^(?:genera|crea|gere|crie|génère|crée|erstelle|generiere|создай|сгенерируй)(?:-moi)? (?:\S+ ){0,3}(?:imagen|imagem|image|immagine|bild|foto|logo|изображение|картинку)/,
  /^(?:请|帮我|给我)*(?:画|生成.{0,20}(?:图片|图像|照片|插图))|(?:画像|絵|イラスト)を(?:生成して|作って|描いて)|を描いて|그려 ?(?:줘|주세요)/,
];

/** Of making a picture at all. "Don't make it too dark" is still a request. */
const NEGATION = new RegExp(
  [
    `\\b(?:don['’]?t|do not|never|no need to|stop) (?:\\w+ ){0,2}?(?:generat|creat|mak|draw|render|produc|paint)\\w*(?: (?:an?|any|the|another))?(?: ${PICTURE}\\b| anything| it(?= yet|[,.!]|$)|(?=[,.!]|$))`,
    '\\b(?:no|without(?: an?y?)?|not an?) (?:image|picture)s?\\b',
    '\\b(?:in words|text only|ascii)\\b|不要(?:画|生成)|しないで',
  ].join('|'),
);
const COURTESY = /^(?:thanks|thank you|ok(?:ay)?|great|nice|perfect|good|looks? (?:good|great))\b[^,]{0,20}$/;
const QUESTION =
  /^(?:what|why|how|when|where|which|who|is|are|was|were|do|does|did|should|describe|explain|tell)\b/;
/** "Can you make images?" asks about the model, not for a picture. */
const ABOUT_ABILITY = new RegExp(`^(?:can|could) you \\w+(?: ${PICTURE})?(?: at all| too| here)?$`);

/** Whether a prompt plainly asks for a picture. It errs towards no, since a wrong notice is noise. */
export function asksForImage(prompt: string, isEdit: boolean): boolean {
  const prose = prompt
    .slice(0, 4000)
    .toLowerCase()
    .replace(/```[^]*?(?:```|$)|`[^`]*`/g, ' ');
  if (NEGATION.test(prose)) return false;
  const sentences = prose
    .split(/[.!?;:\n。！？]+(?:\s|$)|\n/)
    .map((sentence) => sentence.trim())
    .filter(
      (sentence) =>
        sentence !== '' && ![QUESTION, ABOUT_ABILITY, COURTESY].some((kind) => kind.test(sentence)),
    );
  return sentences.some((sentence) => isEdit || REQUESTS.some((request) => request.test(sentence)));
}
