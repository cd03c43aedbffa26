import { Rejection } from './rules';

/** What Responses, Chat Completions and the Images API have in common. */
export const openai = {
  limits: { maxImages: 500, maxImageBytes: 20 * 1024 * 1024, maxEdge: 16_384, maxRequestBytes: 50_000_000 },
  keyOf: (headers) => headers.authorization?.replace(/^Bearer /, ''),
  // Echoes the key whole, as careless gateways do.
  badKey: (key) => new Rejection(401, `Incorrect API key provided: ${key}.`, 'invalid_api_key'),
  errorBody: (status, message, code) => ({
    error: {
      message,
      type: status >= 500 ? 'server_error' : 'invalid_request_error',
      param: null,
      code: code ?? null,
    },
  }),
  modelList: (ids) => ({ object: 'list', data: ids.map((id) => ({ id, object: 'model' })) }),
};
