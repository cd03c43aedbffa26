import assert from 'node:assert/strict';
import { extensionFor, kindOf, mimeTypeOfExtension } from '../../../src/imaging/media-types';

describe('media types', () => {
  it('tells the kind, whatever the case or parameters', () => {
    const types = ['IMAGE/PNG', 'audio/L16;rate=24000', 'video/mp4', 'application/pdf', 'image'];
    assert.deepEqual(types.map(kindOf), ['image', 'audio', 'video', 'other', 'other']);
  });

  it('gives each type its usual extension', () => {
    const types = ['image/jpeg', 'image/jpg', 'image/svg+xml', 'audio/x-wav', 'audio/ogg; codecs=opus'];
    assert.deepEqual(types.map(extensionFor), ['jpg', 'jpg', 'svg', 'wav', 'ogg']);
  });

  it('gives bin for anything it does not know', () => {
    for (const type of ['', 'image/../../x', 'constructor', '__proto__'])
      assert.equal(extensionFor(type), 'bin');
  });

  it('knows extensions in any case and by any alias', () => {
    assert.deepEqual(['PNG', 'jpeg', '.JPG', 'tif', 'txt'].map(mimeTypeOfExtension), [
      'image/png',
      'image/jpeg',
      'image/jpeg',
      'image/tiff',
      undefined,
    ]);
  });
});
