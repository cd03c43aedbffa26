import { t } from '@vscode/l10n';
import { useRef, useState } from 'preact/hooks';
import type { Box, Picture, Showing, Size, Stroke } from '../viewer-protocol';
import { type Annotating, AnnotationBoxes, AnnotationList, useAnnotating } from './annotating';
import { type Background, Backgrounds, useSize } from './controls';
import { Export } from './export';
import { EyedropperTools, Ring, useEyedropper } from './eyedropper';
import { confined, firstBox, fitted, revealing, type View } from './geometry';
import { Lineage } from './lineage';
import { keep, start, useKept, useMessages } from './messages';
import { type Mode, panesOf, useDifference, useLoaded } from './panes';
import { CommentBox, Highlights, PointingTools, usePointing } from './pointing';
import { type Keys, Stage } from './stage';
import {
  BoxTools,
  BrushTools,
  ComparisonTools,
  FixedTools,
  PictureTools,
  type ProbeName,
  ZoomTools,
} from './toolbars';

/** Below this width, two pictures go one above the other. */
const NARROW = 480;

/** The tool in use on the picture at the address `of`: a box, strokes or a probe. */
interface Marks {
  of?: string;
  box?: Box;
  strokes?: Stroke[];
  /** By default a capture is pointed at. */
  probe?: ProbeName | 'none';
}

function ViewerPage() {
  const [content, setContent] = useState<Showing | string>();
  useMessages((message) => {
    if (message.type === 'problem') setContent(message.message);
    if (message.type !== 'show') return;
    keep('subject', message.showing.subject);
    setContent(message.showing);
  });
  return (
    <>
      <h1 class="for-screen-readers">{t('Viewer')}</h1>
      {typeof content === 'object' ? <Viewer showing={content} /> : <Note text={content} />}
    </>
  );
}

function Viewer({ showing }: { showing: Showing }) {
  const { fixed, lineage, exporting } = showing;
  const [exported, setExported] = useState<Picture>();
  const picture = exported ?? showing.picture;
  const room = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(room);
  const [background, setBackground] = useKept<Background>('background', 'checkered');
  const [chosenMode, chooseMode] = useKept<{ openedAt?: number; mode?: Mode }>('comparison', {});
  const [slid, setSlid] = useKept<{ openedAt?: number; split?: number }>('slider', {});
  const [chosen, setChosen] = useKept<{ of?: string; view?: View }>('view', {});
  const [marks, setMarks] = useKept<Marks>('marks', {});
  const [brushWidth, setBrushWidth] = useKept('brushWidth', 40);
  const { openedAt, showsDifference } = showing.subject;
  const mode =
    showsDifference && chosenMode.openedAt !== openedAt ? 'difference' : (chosenMode.mode ?? 'side');
  const setMode = (next: Mode) => chooseMode({ openedAt, mode: next });
  const [wantsFixed, setWantsFixed] = useKept('fixed', false);
  const overlaid = mode !== 'side' && wantsFixed ? fixed : undefined;
  const [other, alignment] = [overlaid?.picture ?? showing.other, (overlaid ?? showing).alignment];
  const beside = mode === 'side' ? fixed : undefined;
  const difference = useDifference(picture, other, mode === 'difference', overlaid !== undefined);
  const split = (slid.openedAt === openedAt ? slid.split : undefined) ?? 50;
  const setSplit = (next: number) => setSlid({ openedAt, split: next });
  const first = useLoaded(picture);
  const second = useLoaded(other);
  const third = useLoaded(beside?.picture);

  const [own, others = own] = alignment?.sizes ?? [picture.size];
  const size = { width: Math.max(own.width, others.width), height: Math.max(own.height, others.height) };
  const shareOf = (part: Size) => ({ width: part.width / size.width, height: part.height / size.height });
  const a = first.loaded && { ...first.loaded, share: shareOf(own) };
  const b = second.loaded && { ...second.loaded, share: shareOf(others) };
  const c = third.loaded && { ...third.loaded, share: shareOf(beside?.alignment?.sizes[1] ?? others) };
  const isLoaded = a && (b ?? !other) && (c ?? !beside);
  const count = beside ? 3 : 2;
  // Three pictures go whichever way shows them larger.
  const isStacked = beside ? width / size.width < height / size.height : width < NARROW;
  const divided = isStacked ? { width, height: height / count } : { width: width / count, height };
  const pane = other && mode === 'side' ? divided : { width, height };
  // The view holds for every relative of this size, so that versions can be flipped through at one detail.
  const of = `${openedAt} ${size.width}x${size.height}`;
  const view = (chosen.of === of ? chosen.view : undefined) ?? fitted(size, pane);
  const onView = (next: View | undefined) => setChosen({ of, view: next && confined(next, size) });
  const focusStage = () => room.current?.querySelector<HTMLElement>('.stage')?.focus();
  const isMarkable = !other && !exporting && picture.takesBox;
  const { box, strokes }: Marks = isMarkable && marks.of === picture.uri ? marks : {};
  const setBox = (next: Box | undefined) => setMarks({ of: picture.uri, box: next });
  const setStrokes = (next: Stroke[] | undefined) => setMarks({ of: picture.uri, strokes: next });
  const toggle = () => {
    setBox(box ? undefined : firstBox(view, pane, size));
    focusStage();
  };
  const toggleBrush = () => {
    setStrokes(strokes ? undefined : []);
    focusStage();
  };
  const brush = strokes && {
    strokes,
    radius: Math.max(1, Math.round(brushWidth / 2 / view.scale)),
    set: setStrokes,
  };
  const boxing = isLoaded && isMarkable ? { box, set: setBox, toggle } : undefined;

  const annotating = useAnnotating(showing.picture.uri);
  // The picture looks covered, but a model would get its original.
  const whyNotSend =
    annotating.redact.length > 0
      ? t('Only an exported copy has the redactions. Export one and use that, or remove them.')
      : undefined;
  const canPoint = isMarkable && picture.elementMap !== undefined;
  const probes: ProbeName[] = canPoint ? ['pointing', 'eyedropper'] : ['eyedropper'];
  const wantedProbe = (marks.of === picture.uri ? marks.probe : undefined) ?? 'pointing';
  const probe = isLoaded && !box && !strokes ? probes.find((name) => name === wantedProbe) : undefined;
  const toggleProbe = (name: ProbeName) => {
    const off = name === 'pointing' ? 'none' : undefined;
    setMarks({ of: picture.uri, probe: name === probe ? off : name });
    focusStage();
  };
  const reveal = (part: Box) => {
    const next = revealing(part, view, pane);
    if (Math.hypot(next.x - view.x, next.y - view.y) >= 1) onView(next);
  };
  const pointing = usePointing(probe === 'pointing' ? picture.elementMap : undefined, reveal, whyNotSend);
  const sampled = probe === 'eyedropper' ? [a, b, c].filter((each) => each !== undefined) : [];
  const eyedropper = useEyedropper(sampled, size, view, reveal);
  const annotate: Annotating['add'] = (kind, part) => {
    annotating.add(kind, part);
    focusStage();
  };
  const target = box ?? pointing?.current?.box;
  const keys: Keys = {
    c: canPoint ? () => toggleProbe('pointing') : undefined,
    i: () => toggleProbe('eyedropper'),
    r: target && (() => annotate('redact', target)),
    m: target && (() => annotate('mark', target)),
    escape: probe && (() => toggleProbe(probe)),
  };
  const overlay = (
    <>
      {isMarkable && <AnnotationBoxes annotating={annotating} view={view} />}
      {pointing && <Highlights {...{ pointing, view, pane }} />}
      {eyedropper?.pixel && <Ring pixel={eyedropper.pixel} view={view} />}
    </>
  );

  return (
    <div class="viewer" data-background={background}>
      <div class="bar">
        <ZoomTools view={view} onView={onView} />
        <Backgrounds value={background} onChange={setBackground} />
        {other && <ComparisonTools mode={mode} onMode={setMode} isMatch={!!fixed} />}
        {fixed && mode !== 'side' && <FixedTools isFixed={wantsFixed} onFixed={setWantsFixed} />}
        <PictureTools
          {...{ showing, boxing, probe, probes }}
          isBrushing={!!brush}
          onBrush={toggleBrush}
          onProbe={toggleProbe}
        />
      </div>
      <div class="columns">
        <div class="looking">
          <div class="room" ref={room} data-stacked={isStacked}>
            {isLoaded ? (
              <Stage
                {...{ size, view, onView, boxing, brush, keys, overlay }}
                probe={(pointing ?? eyedropper)?.probe}
                labels={beside && [t('Mockup'), t('Page'), t('Page as fixed')]}
                panes={panesOf(a, b, {
                  mode,
                  split,
                  onSplit: setSplit,
                  difference: difference.shown,
                  third: c,
                })}
              />
            ) : (
              <Note text={first.problem ?? second.problem ?? third.problem} />
            )}
            {pointing?.open !== undefined && <CommentBox key={pointing.open} {...{ pointing, view, pane }} />}
          </div>
          {box && <BoxTools box={box} onAnnotate={annotate} whyNot={whyNotSend} />}
          {brush && <BrushTools {...{ brush, whyNotSend }} width={brushWidth} onWidth={setBrushWidth} />}
          {pointing && <PointingTools pointing={pointing} />}
          {eyedropper && <EyedropperTools eyedropper={eyedropper} />}
          {!other && <AnnotationList annotating={annotating} isExporting={!!exporting} />}
          {other && mode === 'slider' && (
            <input
              type="range"
              aria-label={t('How much of {0} shows', picture.name)}
              value={split}
              onInput={(event) => setSplit(event.currentTarget.valueAsNumber)}
            />
          )}
          {b && mode === 'difference' && <output class="bar verdict">{difference.summary}</output>}
          {alignment?.note && <p class="bar quiet">{alignment.note}</p>}
          <div class="captions">
            <Caption picture={picture} />
            {other && <Caption picture={other} />}
            {beside && <Caption picture={beside.picture} />}
          </div>
        </div>
        {exporting && (
          <Export
            key={JSON.stringify(showing.subject.picture)}
            of={JSON.stringify(showing.subject.picture)}
            version={showing.picture.uri}
            defaults={exporting}
            annotations={{ redact: annotating.redact, mark: annotating.mark }}
            onShow={(file) =>
              setExported(file && { ...file, name: file.path, isDecodable: false, takesBox: false })
            }
          />
        )}
        {lineage && <Lineage key={showing.subject.lineageOf?.mediaId} showing={showing} {...lineage} />}
      </div>
    </div>
  );
}

function Caption({ picture: { name, facts, prompt } }: { picture: Picture }) {
  return (
    <div class="caption" role="group" aria-label={name} tabIndex={0}>
      <span class="name">{name}</span> <span class="quiet">{facts}</span>
      {prompt && <p>{prompt}</p>}
    </div>
  );
}

function Note({ text }: { text: string | undefined }) {
  return (
    <p class="note" role="status">
      {text}
    </p>
  );
}

start(<ViewerPage />, { first: ['[role=tree]', '.stage'], afterLoss: ['.stage'] });
