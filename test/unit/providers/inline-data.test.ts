import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { dataOf, withoutData } from '../../../src/providers/video/inline-data';

const ESCAPES = {
  none: (json: string) => json,
  google: (json: string) => json.replaceAll('=', '\\u003d'),
  php: (json: string) => json.replaceAll('/', '\\/'),
  dotnet: (json: string) => json.replaceAll('+', '\\u002B'),
};

describe('files inside a JSON reply', () => {
  it('are read alike however the reply is indented, escaped and cut into chunks', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.uint8Array({ maxLength: 200, size: 'max' }), { minLength: 1, maxLength: 3 }),
        fc.constantFrom(...Object.values(ESCAPES)),
        fc.constantFrom(0, 2),
        fc.integer({ min: 1, max: 70 }),
        async (files, escaped, indent, length) => {
          const replyWith = (fields: string[]) => ({
            text: '狐 "data": "no"',
            content: fields.map((data) => ({ data })),
            last: 1,
          });
          const reply = replyWith(files.map((bytes) => Buffer.from(bytes).toString('base64')));
          const body = Buffer.from(escaped(JSON.stringify(reply, null, indent)));
          const chunks = () =>
            Readable.from(
              Array.from({ length: Math.ceil(body.length / length) }, (_, at) =>
                body.subarray(at * length, (at + 1) * length),
              ),
            );
          assert.deepEqual(
            JSON.parse(await withoutData(chunks())),
            replyWith(files.map((_, index) => `${index}`)),
          );
          for (const [index, bytes] of files.entries())
            assert.deepEqual(await buffer(dataOf(chunks(), index)), Buffer.from(bytes));
        },
      ),
      { seed: 1, numRuns: 200 },
    ));
});
