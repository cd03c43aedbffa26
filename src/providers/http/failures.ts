import type { Failure } from '../../session/entries';
import { plural } from '../../text/units';
import { type ImageRefusal, ProviderError } from '../model';
import type { Endpoint } from '../remote-provider';
import { tooLarge } from '../wire/media-bytes';
import { chainOf, type Complaint, complaintOf, Silence, Unfinished } from './causes';
import { imageRefusalIn } from './image-refusal';
import { scrub } from './scrub';

export interface Circumstances {
  endpoint: Endpoint;
  /** Absent when listing models. */
  modelId?: string;
  hadImages: boolean;
}

export interface Diagnosis {
  error: ProviderError;
  /** The same request might succeed a moment later. */
  transient?: boolean;
  waitMs?: number;
}

const SET_KEY = 'Run "Easel: Set API Key"';
const CHOOSE_MODEL = 'run "Easel: Choose Model"';

const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT)$/;
const DROPPED = /^(ECONNRESET|EPIPE|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE|HPE_.*)$/;

const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)|invalid[ _](x-)?api[ _-]key/i;
const NO_CREDIT =
  /insufficient[_ ](quota|credits|balance|funds)|credit balance|billing_hard_limit|limit: 0\b/i;
const REFUSED = /moderation|content[_ ]policy|content_filter|safety system/i;
const CONTEXT_FULL =
  /context[_ ](length|window|size)|prompt is too long|input token count.{0,40}exceeds|too many (input )?tokens/i;
const UNKNOWN_MODEL = /model_not_found|not a valid model|(unknown|invalid|no such) model/i;
const STALE_THINKING =
  /signature. in .thinking|thinking.{0,40}cannot be modified|encrypted.content|required following item|thought.signature/i;

const IMAGE_FAULTS: Record<ImageRefusal['reason'], string> = {
  'too-large': 'found the images too large',
  'too-many': 'takes fewer images than this request had',
  unreadable: 'could not read an image',
  'no-vision': 'cannot show images to this model',
};

/** Turns whatever went wrong into a message that names the cause and the next step. */
export function diagnose(thrown: unknown, circumstances: Circumstances): Diagnosis {
  const { label, baseUrl, key } = circumstances.endpoint;
  const failure = (kind: Failure['kind'], message: string) => ({ error: new ProviderError(kind, message) });
  const chain = chainOf(thrown);

  for (const link of [...chain].reverse()) {
    const code = 'code' in link ? String(link.code) : '';
    if (link instanceof ProviderError) return failure(link.kind, scrub(link.message, key, 600));
    if (link instanceof Silence) {
      const silence = plural(Math.ceil(link.ms / 1000), 'second');
      return failure(
        'timeout',
        `${label} timed out: it sent nothing for ${silence}. Try again, or raise the request timeout in Easel's settings.`,
      );
    }
    if (link instanceof Unfinished || DROPPED.test(code)) {
      return failure(
        'connection',
        `The connection to ${label} dropped before the reply was complete. Try again.`,
      );
    }
    if (UNREACHABLE.test(code)) {
      const message = `Could not connect to ${label} at ${baseUrl} (${code}). Check that it is running and that you are online, then try again.`;
      return { ...failure('connection', message), transient: true };
    }
    if (/CERT|TLS|SSL|EPROTO|UNABLE_TO_VERIFY/.test(code)) {
      return failure(
        'connection',
        `Could not connect securely to ${label} at ${baseUrl} (${code}). Check the address, your proxy and its certificate.`,
      );
    }
    // The SDK's event parser has a size limit of its own.
    if (link.message.includes('exceeded max buffer size')) return { error: tooLarge() };
  }

  const complaint = complaintOf(thrown);
  if (complaint) return answer(complaint, circumstances);
  const detail = scrub(chain.at(-1)?.message ?? 'no details', key, 160);
  return failure(
    'server',
    `${label} sent a reply that Easel could not read (${detail}). Try again, or check its api in the easel.providers setting.`,
  );
}

function answer(complaint: Complaint, { endpoint, modelId, hadImages }: Circumstances): Diagnosis {
  const { status, clues, waitMs } = complaint;
  const { label, baseUrl, key } = endpoint;
  const said = [`HTTP ${status}`, scrub(complaint.message, key)].filter(Boolean).join(': ');
  const explain = (cause: string, next: string) => `${label} ${cause} (${said}). ${next}.`;
  const failure = (kind: Failure['kind'], cause: string, next: string) => ({
    error: new ProviderError(kind, explain(cause, next)),
  });

  if (status === 402 || NO_CREDIT.test(clues)) {
    return failure(
      'rate-limit',
      'reports no credit or quota for this model',
      `Check your plan and billing there, or ${CHOOSE_MODEL}`,
    );
  }
  if (status === 429) {
    const wait = waitMs ? plural(Math.ceil(waitMs / 1000), 'second') : 'a moment';
    return {
      ...failure('rate-limit', 'has hit a rate limit', `Wait ${wait} and try again`),
      transient: true,
      waitMs,
    };
  }
  if (REFUSED.test(clues)) return failure('refused', 'refused the request', 'Reword it and try again');
  if (status === 401 || status === 403 || BAD_KEY.test(clues)) {
    if (key === undefined)
      return failure('no-key', 'needs an API key', `${SET_KEY}, or name a variable in its apiKeyEnv`);
    if (status === 403) return failure('bad-key', 'denied this key access', `${SET_KEY}, or ${CHOOSE_MODEL}`);
    return failure('bad-key', 'did not accept the API key', SET_KEY);
  }
  if (CONTEXT_FULL.test(clues)) {
    return failure(
      'context-full',
      'found the session too long for this model',
      `Compact the session, or ${CHOOSE_MODEL}`,
    );
  }
  if (status === 400 && STALE_THINKING.test(clues)) {
    const message = explain(
      'refused earlier thinking in this session',
      `Compact the session, or ${CHOOSE_MODEL}`,
    );
    return { error: new ProviderError('bad-request', message, undefined, true) };
  }
  const refusal = hadImages ? imageRefusalIn(complaint) : undefined;
  if (refusal) {
    const message = explain(IMAGE_FAULTS[refusal.reason], `Exclude the images, or ${CHOOSE_MODEL}`);
    return { error: new ProviderError('bad-request', message, refusal) };
  }
  if (status === 413)
    return failure('context-full', 'found the request too large', 'Shorten it, or compact the session');
  if (/(not|n't) support tool|support tool use|function calling is not enabled/i.test(clues)) {
    return failure(
      'settings',
      'cannot give this model tools',
      `Set "tools": false for it in the easel.providers setting, or ${CHOOSE_MODEL}`,
    );
  }
  if (modelId !== undefined && ((status === 404 && /model/i.test(clues)) || UNKNOWN_MODEL.test(clues))) {
    return failure(
      'unknown-model',
      `does not know the model "${scrub(modelId, key, 100)}"`,
      'Run "Easel: Choose Model"',
    );
  }
  if (status < 400 || status === 404 || status === 405) {
    return failure(
      'settings',
      `has no such service at ${baseUrl}`,
      'Check its api and baseUrl in the easel.providers setting',
    );
  }
  if (status === 408) return failure('timeout', 'timed out', 'Try again');
  if (status >= 500) {
    return {
      ...failure('server', 'had a server error', `Try again later, or ${CHOOSE_MODEL}`),
      transient: true,
      waitMs,
    };
  }
  return failure('bad-request', 'rejected the request', `Change it, or ${CHOOSE_MODEL}`);
}
