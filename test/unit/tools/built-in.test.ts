import assert from 'node:assert/strict';
import { BUILT_IN_TOOLS } from '../../../src/tools/built-in';

describe('built-in tools', () => {
  it('have the parameters that the contract names', () => {
    const schemaOf = (name) => BUILT_IN_TOOLS.find((tool) => tool.name === name).inputSchema;
    const parameters = (name) => Object.keys(schemaOf(name).properties).join(' ');
    assert.equal(
      parameters('generate_image'),
      'prompt sources count region mask size format background path model quality',
    );
    assert.equal(parameters('view_media'), 'source crop frames time cell');
    const sorted = (names) => names.split(' ').sort();
    assert.deepEqual(
      sorted(parameters('save_media')),
      sorted(
        'source path start end size format fit crop trim background removeBackground pixelArt quality maxBytes padding frame holes rotate flip redact mark preset widths name',
      ),
    );
    assert.deepEqual(
      sorted(parameters('capture_page')),
      sorted(
        'url steps device viewport colorScheme scale waitFor profile storageState fullPage selector redact mark record path maxBytes',
      ),
    );
    assert.equal(parameters('compare_media'), 'a b');
    assert.deepEqual(schemaOf('generate_image').required, ['prompt']);
    assert.deepEqual(schemaOf('save_media').properties.format.enum, [
      'png',
      'jpeg',
      'webp',
      'avif',
      'gif',
      'ico',
      'icns',
    ]);
  });

  it('are only those that need no folder when none is open', () => {
    const names = BUILT_IN_TOOLS.filter((tool) => !tool.needsFolder).map((tool) => tool.name);
    assert.deepEqual(names, [
      'generate_image',
      'view_media',
      'list_media',
      'compare_media',
      'capture_page',
      'match_page',
      'generate_video',
      'wait_for_job',
    ]);
  });
});
