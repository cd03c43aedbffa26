import { SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { errorCode } from '../../../disk/errors';
import { EaselError, messageOf } from '../../../text/errors';
import { plural } from '../../../text/units';
import { briefly } from './server-log';

export function httpStatusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  return error instanceof SseError ? error.code : undefined;
}

/** A sentence about the server. It quotes no address, header or body, since those can hold secrets. */
export function causeOf(error: unknown, timeoutMs: number): string {
  if (error instanceof EaselError) return error.message;
  const status = httpStatusOf(error);
  if (status === 401 || status === 403) {
    return `It refused the request (HTTP ${status}). Easel cannot sign in: put a token in the entry's "headers".`;
  }
  if (status !== undefined) return `It answered with HTTP ${status}.`;
  if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
    return `It did not answer within ${plural(timeoutMs / 1000, 'second')} (the entry's "timeoutSeconds").`;
  }
  const network = error instanceof TypeError ? errorCode(error.cause) : undefined;
  if (network) return `It cannot be reached (${network}).`;
  return `It failed: ${briefly(messageOf(error), 300)}`;
}
