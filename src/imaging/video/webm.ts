import { MATROSKA } from '../ebml';
import { type Content, joined, SRGB, type Track } from './track';

const NS_PER_MS = 1e6;

/** Sizes and numbers have one width, so that the cues are as long whatever positions they hold. */
function element(name: keyof typeof MATROSKA, ...content: Content): Buffer {
  const payload = joined(content);
  return joined([Buffer.from(`${MATROSKA[name]}08`, 'hex'), payload.length, payload]);
}

/** With its cues in front, so that a player can seek before it has all of the file. */
export function webmOf(track: Track, codec: 'V_VP8' | 'V_VP9'): Buffer {
  const { width, height, frames } = track;
  const duration = Buffer.alloc(8);
  duration.writeDoubleBE(track.durationMs);
  const info = element(
    'info',
    element('timestampScale', NS_PER_MS),
    element('duration', duration),
    element('muxingApp', 'Easel'),
    element('writingApp', 'Easel'),
  );
  const colour = element(
    'colour',
    element('matrix', track.matrix),
    element('range', 1),
    element('transfer', SRGB.transfer),
    element('primaries', SRGB.primaries),
  );
  const entry = element(
    'track',
    element('trackNumber', 1),
    element('trackUid', 1),
    element('trackType', 1),
    element('codec', codec),
    element('frameDuration', Math.round((track.durationMs * NS_PER_MS) / frames.length)),
    element('video', element('width', width), element('height', height), colour),
  );
  const head = joined([info, element('tracks', entry)]);

  // Each frame has a cluster, so its own time within that is 0.
  const clusters = frames.map(({ bytes, timeMs, isKey }) => {
    const block = element('simpleBlock', Buffer.of(0x81, 0, 0, isKey ? 0x80 : 0), bytes);
    return element('cluster', element('timestamp', timeMs), block);
  });
  const cuesFrom = (position: number) => {
    const cues = frames.flatMap(({ timeMs, isKey }, index) => {
      const place = element('cueTracks', element('cueTrack', 1), element('cuePosition', position));
      position += clusters[index]?.length ?? 0;
      return isKey ? [element('cue', element('cueTime', timeMs), place)] : [];
    });
    return element('cues', joined(cues));
  };
  return joined([
    element(
      'header',
      element('docType', 'webm'),
      element('docTypeVersion', 4),
      element('docTypeReadVersion', 2),
    ),
    element('segment', head, cuesFrom(head.length + cuesFrom(0).length), joined(clusters)),
  ]);
}
