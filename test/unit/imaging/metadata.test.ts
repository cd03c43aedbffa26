import assert from 'node:assert/strict';
import { deflateSync } from 'node:zlib';
import { pngChunk } from '../../../src/imaging/png';
import {
  decode,
  gif,
  GPS_LATITUDE,
  jpeg,
  pixelAt,
  png,
  screenshot,
  tiff,
  webp,
  withExif,
} from '../../support/images';
import { assertColor, fitWhole } from './fitting';

const XMP = '<x:xmpmeta><rdf:Description exif:GPSLatitude="48,51.49N"/></x:xmpmeta>';
const insert = (file, at, ...parts) => Buffer.concat([file.subarray(0, at), ...parts, file.subarray(at)]);

describe('a fitted copy of a photo with EXIF rotation', () => {
  const [RED, GREEN] = [
    [255, 0, 0],
    [0, 255, 0],
  ];
  /** As stored: red at the top left, green at the top right. */
  const picture = {
    width: 800,
    height: 600,
    color: [0, 0, 0],
    paint: (x, y) => (y < 300 ? (x < 400 ? RED : GREEN) : undefined),
  };
  const corners = [
    ['top left', 'top right'],
    ['top right', 'top left'],
    ['bottom right', 'bottom left'],
    ['bottom left', 'bottom right'],
    ['top left', 'bottom left'],
    ['top right', 'bottom right'],
    ['bottom right', 'top right'],
    ['bottom left', 'top left'],
  ];

  async function assertUpright(photo, orientation) {
    const image = decode((await fitWhole(photo)).bytes);
    assert.equal(image.width, orientation >= 5 ? 600 : 800);
    corners[orientation - 1].forEach((corner, index) => {
      const x = corner.includes('left') ? 10 : image.width - 10;
      const y = corner.includes('top') ? 10 : image.height - 10;
      assertColor(pixelAt(image, x, y), [RED, GREEN][index]);
    });
  }

  for (let orientation = 1; orientation <= 8; orientation++) {
    it(`is upright from orientation ${orientation}`, () =>
      assertUpright(withExif(jpeg(picture), { orientation }), orientation));
  }

  it('is upright from PNG, WebP and TIFF too', async () => {
    await assertUpright(withExif(png(picture), { orientation: 6 }), 6);
    await assertUpright(withExif(webp(picture), { orientation: 6 }), 6);
    await assertUpright(tiff({ ...picture, orientation: 6 }), 6);
  });
});

describe('a location', () => {
  for (const [name, build] of Object.entries({ jpeg, png, webp })) {
    it(`is taken out of a ${name} without touching a pixel`, async () => {
      const plain = build({ noiseRows: 20 });
      const located = withExif(plain, { gps: true });
      assert.ok(located.includes(GPS_LATITUDE));
      for (const fullQuality of [false, true]) {
        const { bytes } = await fitWhole(located, { fullQuality });
        assert.ok(!bytes.includes(GPS_LATITUDE));
        assert.ok(bytes.includes(plain.subarray(40)));
        assert.equal(Buffer.compare(decode(bytes).rgba, decode(plain).rgba), 0);
      }
    });
  }

  it('is taken out of XMP, compressed text and an appended picture', async () => {
    const [photo, drawing, still] = [jpeg(), png(), gif({ width: 400, height: 300 })];
    const packet = Buffer.from(`http://ns.adobe.com/xap/1.0/\0${XMP}`);
    const text = Buffer.concat([Buffer.from('XML:com.adobe.xmp\0\x01\0\0\0'), deflateSync(XMP)]);
    const extension = Buffer.from(`!\xff\x0bXMP DataXMP${String.fromCharCode(XMP.length)}${XMP}\0`, 'latin1');
    for (const [plain, located] of [
      [photo, insert(photo, 2, Buffer.from([0xff, 0xe1, 0, packet.length + 2]), packet)],
      [photo, Buffer.concat([photo, withExif(photo, { gps: true })])],
      [drawing, insert(drawing, -12, pngChunk('iTXt', text))],
      [still, insert(still, -1, extension)],
    ]) {
      assert.ok(plain.equals((await fitWhole(located, { fullQuality: true })).bytes));
    }
  });

  it('is the only metadata that an edit source loses', async () => {
    for (const source of [screenshot(), withExif(jpeg({ noiseRows: 258, quality: 100 }))]) {
      assert.ok(source.equals((await fitWhole(source, { fullQuality: true })).bytes));
    }
  });
});
