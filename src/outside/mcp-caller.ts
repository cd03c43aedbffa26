/* eslint-disable @typescript-eslint/no-deprecated -- Clients from before MCP's 2026 revision offer nothing else. */
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  inputRequired,
  type InputRequiredResult,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Diagnostics } from '../base/errors';
import { lenient } from '../base/json';
import { atMost } from '../base/waiting';

export interface McpClient {
  /** What it calls itself. */
  name?: string;
  /** The URIs of what it has open now. */
  roots: string[];
  /** Shows it how far its call has come. */
  tell?: (status: string) => void;
  /** When its call must stop waiting for a job. */
  waitUntil?: number;
}

const ROOTS_MS = 3000;
const ASKED = 'asked for roots';

/** The SDK's schema refuses the whole list for one root that is no `file:` URI. */
const rootsSchema = z
  .object({ roots: z.array(z.object({ uri: z.string() })) })
  .transform(({ roots }) => roots.map(({ uri }) => uri));

/** From the 2026 revision on, each request says who makes it. */
const envelopeSchema = z.object({
  [CLIENT_CAPABILITIES_META_KEY]: z.object({ roots: z.unknown().optional() }),
  [CLIENT_INFO_META_KEY]: lenient(z.object({ name: z.string() })),
});

/** Finds out who calls over one connection. Roots are asked for with each call, since not every client tells of a change. */
export class McpCaller {
  private roots: string[] = [];
  private asking: Promise<void> | undefined;

  constructor(
    private readonly server: McpServer['server'],
    private readonly options: { needsRoots?: boolean; diagnostics: Diagnostics },
  ) {}

  /** From the 2026 revision on, a server asks by its result, and the client repeats the call with the answer. */
  async identify(request: ServerContext['mcpReq']): Promise<McpClient | InputRequiredResult> {
    const envelope = envelopeSchema.safeParse(request.envelope).data;
    const { roots: hasRoots } =
      envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? this.server.getClientCapabilities() ?? {};
    const asks = this.options.needsRoots && hasRoots;
    if (!envelope) {
      if (asks) await this.askForRoots();
      return { name: this.server.getClientVersion()?.name, roots: this.roots };
    }
    const roots = rootsSchema.safeParse(request.inputResponses?.roots).data;
    if (asks && !roots && request.requestState() !== ASKED)
      return inputRequired({ inputRequests: { roots: inputRequired.listRoots() }, requestState: ASKED });
    return { name: envelope[CLIENT_INFO_META_KEY]?.name, roots: roots ?? [] };
  }

  /** While a question stays unanswered, later calls go on at once with the last roots that are known. */
  private askForRoots(): Promise<void> {
    return (this.asking ??= atMost(
      ROOTS_MS,
      this.server
        .request({ method: 'roots/list' }, rootsSchema)
        .then((roots) => (this.roots = roots))
        .catch((error: unknown) => this.options.diagnostics('The client did not list its roots', error))
        .finally(() => (this.asking = undefined)),
    ));
  }
}
