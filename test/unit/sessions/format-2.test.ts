import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findErasable } from '../../../src/cleanup/erase';
import { everyRecord } from '../../../src/cleanup/references';
import { findScreenshots, findUnused } from '../../../src/cleanup/removable';
import { trashedSessions } from '../../../src/cleanup/restore';
import {
  differingShareOf,
  formerPathOf,
  fullPictureOf,
  isAsset,
  isCopy,
  Lineage,
  parentsOf,
} from '../../../src/library/lineage';
import { sessionIdsIn } from '../../../src/log/listing';
import { linkPartSchema, mediaRecordSchema } from '../../../src/log/media';
import { migrate, upgradeRecord } from '../../../src/log/migrations';
import { mediaOf } from '../../../src/log/turns';
import { restoreEntry } from '../../../src/sessions/changes';
import { Studio } from '../../support/cleanup';
import { text, toolCall } from '../../support/provider';
import { filesIn, send, useWindow } from '../../support/window';
import { assertMatchesDisk, outline } from './sessions';

describe('the frozen store of format 2', () => {
  const world = useWindow();
  let studio: Studio;

  beforeEach(async () => {
    studio = await Studio.in(world.window);
    cpSync(join(import.meta.dirname, '../../fixtures/stores/format-2'), studio.store.directory, {
      recursive: true,
    });
  });

  it('opens with its turns, its lineage and its full picture', async () => {
    const session = await world.window.sessions.open('mp2e0vbkvr1c');
    assert.deepEqual(outline(session), ['An icon', 'fox-icon-crop.png', 'Save it', 'Look', 'A linked fox']);
    const [icon, crop, copy] = mediaOf(session.history);
    assert.deepEqual(
      [fullPictureOf(icon).width, crop.madeBy.operation, copy.madeBy.operation],
      [32, 'attach-part', 'save_media'],
    );
    assert.ok(await studio.store.originals.has(fullPictureOf(icon)));
  });

  it('gives back what is in its trash', async () => {
    const session = await world.window.sessions.open('mp2e0vbkvr1c');
    await restoreEntry(session, 'zssgwg38qk');
    assert.deepEqual(filesIn(world.machine.folder), ['generated-media/hare.png']);

    const [{ id }] = await trashedSessions(studio.store);
    await studio.cleanup.restoreSession(id);
    const restored = await world.window.sessions.open(id);
    assert.deepEqual(outline(restored), ['An owl']);
    for (const each of [session, restored]) await assertMatchesDisk(each);
  });
});

// Version 2cd1b30 wrote this store and folder, with every kind of lineage that it had. `answers.json` is what that
// version then said of them.
describe('the frozen lineage of format 2', () => {
  const world = useWindow();
  const frozen = join(import.meta.dirname, '../../fixtures/stores/format-2-lineage');
  const answers = JSON.parse(readFileSync(join(frozen, 'answers.json'), 'utf8'));
  const short = (hashes: Iterable<string>) =>
    [...hashes]
      .map((hash) => hash.slice(0, 8))
      .sort()
      .join(' ');
  const labels = (items) => items.map(({ kind, label }) => `${kind} ${label}`).sort();
  let studio: Studio;
  let ids: string[];

  beforeEach(async () => {
    studio = await Studio.in(world.window);
    cpSync(join(frozen, 'store'), studio.store.directory, { recursive: true });
    cpSync(join(frozen, 'folder'), world.machine.folder, { recursive: true });
    await studio.library.manifest.rebuild();
    ids = await sessionIdsIn(studio.store.sessionsDirectory);
  });

  for (const isRewritten of [false, true]) {
    it(`gives the same lineage, steps, exclusion, Erase and cleanup${isRewritten ? ', once its logs are rewritten' : ''}`, async () => {
      const { store, library } = studio;
      for (const id of isRewritten ? ids : []) await migrate(store.logPath(id));
      const all = (await everyRecord(store, {})).map(({ media }) => media);
      const records = all.filter((media) => all.find(({ id }) => id === media.id) === media);
      const [lineage, ofLiveSessions] = [new Lineage(records), await library.mediaIndex.lineage()];
      assert.equal(records.length, Object.keys(answers.media).length);
      for (const media of records) {
        const erasure = await findErasable(library, media);
        const found = {
          name: media.name,
          sources: lineage
            .sourcesOf(media)
            .map(({ id }) => id)
            .join(' '),
          isCopy: isCopy(media),
          share: differingShareOf(media),
          holds: short(lineage.originalsHeldBy([media]).keys()),
          erases: short(erasure.hashes),
          erasesFiles: erasure.files.sort().join(' '),
          steps: ofLiveSessions.stepsOf(media),
        };
        const expected = { ...answers.media[media.id] };
        // Of a copy by Save As, that version knew only the prompt.
        if (media.name === 'icon-copy.png') {
          const saving = { tool: 'save_media', path: media.name, sources: [] };
          expected.steps = [...answers.media[expected.sources].steps, saving];
        }
        assert.deepEqual(JSON.parse(JSON.stringify(found)), expected);
      }
      assert.equal(short(library.mediaIndex.excludedHashes()), answers.excluded);
      assert.deepEqual(labels(await findUnused(library)), answers.unused);
      // That version also took what a tool had saved, or had used as a source, for a screenshot.
      const assets = /\b(card|composition|hat-crop|logo|mockup)\.png$/;
      assert.deepEqual(
        labels(await findScreenshots(library, ids)),
        answers.screenshots.filter((label) => !assets.test(label)),
      );
    });
  }

  it('continues a recipe that began in a deleted session, and keeps what the other recipes say', async () => {
    const { recipes } = studio.library;
    const before = await recipes.present();
    world.server
      .reply(toolCall('save_media', { source: 'out/owl.jpg', path: 'owl.webp' }))
      .reply(text('Done.'));
    await send(await studio.session(), 'Convert it');
    const byPath = (all) => Object.fromEntries(all.map((recipe) => [recipe.path, recipe]));
    const { 'owl.webp': added, ...others } = byPath(await recipes.present());
    assert.deepEqual(
      added.steps.map(({ tool, source, prompt }) => `${tool} ${source ?? prompt}`),
      [
        'generate_image owl',
        ...['generated-media/owl.png', 'out/owl-small.png', 'out/owl.jpg'].map(
          (path) => `save_media ${path}`,
        ),
      ],
    );
    assert.deepEqual(others, byPath(before));
    assert.equal(JSON.parse(readFileSync(studio.at('.easel/recipes.json'), 'utf8')).version, 2);
  });
});

describe('a record of format 2 with the fields that came later', () => {
  const original = { hash: 'a'.repeat(64), mimeType: 'image/png', size: 1, width: 4, height: 4 };
  const upgrade = (more: object) =>
    mediaRecordSchema.parse(upgradeRecord({ id: 'm', name: 'm.png', origin: 'tool', ...original, ...more }));

  it('keeps where a file was replaced, and the picture that it is a copy of', () => {
    const media = upgrade({ formerPath: 'a/b.png', parents: ['photo'], derivedBy: 'convert' });
    assert.deepEqual([formerPathOf(media), parentsOf(media), isAsset(media)], ['a/b.png', ['photo'], true]);
  });

  it('keeps the part of its full picture that it shows', () => {
    const full = { ...original, shown: { x: 1, y: 0, width: 2, height: 4 } };
    const media = upgrade({ path: 'm.png', parents: ['icon'], derivedBy: 'convert', full });
    assert.deepEqual(fullPictureOf(media), { ...full, role: 'full' });
  });

  it("keeps a link's source and options, for the download to be tried again", () => {
    const steps = [{ tool: 'generate_image', quality: 'low', sources: ['fox.png'] }];
    const old = { type: 'link', id: 'm', url: 'u', failure: { message: '' }, model: 'a/b', prompt: 'p' };
    const { madeBy } = linkPartSchema.parse(upgradeRecord({ ...old, parents: ['fox'], steps }));
    assert.deepEqual(JSON.parse(JSON.stringify(madeBy)), {
      operation: 'generate_image',
      input: { quality: 'low' },
      sources: [{ id: 'fox', path: 'fox.png' }],
    });
  });
});
