/** A failure whose message is written for the user: it names the cause and holds no raw error. */
export class EaselError extends Error {
  override readonly name: string = 'EaselError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Writes details to the log output channel. */
export type Diagnostics = (message: string, error?: unknown) => void;
