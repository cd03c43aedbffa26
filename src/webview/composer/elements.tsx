import { t } from '@vscode/l10n';
import { post } from '../channel';
import { Icon, IconButton } from '../controls';
import type { PointedView } from '../protocol';
import { inPixels } from '../styles';
import { focusComposer } from '../transcript/actions';
import type { TypedCopy } from './typed';

const MAX_COMMENT_LENGTH = 10_000;
const CROP = { width: 48, height: 32 };

interface Props {
  elements: PointedView[];
  typed: TypedCopy;
  readOnly: boolean;
  onKeyDown: (event: KeyboardEvent) => void;
}

/** The elements that the user pointed at in a capture, each with its comment. */
export function PointedElements({ elements, typed, readOnly, onKeyDown }: Props) {
  if (elements.length === 0) return null;
  const { comments } = typed.value;
  return (
    <ol class="pointed" aria-label={t('Elements')}>
      {elements.map((element) => {
        const { number, selector } = element;
        const name = t('Element {0}', number);
        return (
          <li key={number}>
            <Crop {...element} />
            <span class="chip-name" title={selector}>
              {name} <code>{selector}</code>
            </span>
            <textarea
              aria-label={t('Comment on {0}', name)}
              placeholder={t('What should change?')}
              maxLength={MAX_COMMENT_LENGTH}
              readOnly={readOnly}
              value={comments?.[number] ?? ''}
              onInput={({ currentTarget }) =>
                typed.change({ comments: { ...comments, [number]: currentTarget.value } })
              }
              onKeyDown={onKeyDown}
            />
            <IconButton
              icon="close"
              label={t('Remove {0}', name)}
              onClick={() => {
                post({ type: 'unpoint', number });
                focusComposer();
              }}
            />
          </li>
        );
      })}
    </ol>
  );
}

function Crop({ uri, box, pictureWidth }: PointedView) {
  const scale = Math.min(CROP.width / box.width, CROP.height / box.height);
  const picture = { width: pictureWidth * scale, left: -box.x * scale, top: -box.y * scale };
  return (
    <span class="crop" style={inPixels(CROP)}>
      {uri === undefined ? (
        <Icon name="circle-slash" />
      ) : (
        <span style={inPixels({ width: box.width * scale, height: box.height * scale })}>
          <img src={uri} alt="" style={inPixels(picture)} />
        </span>
      )}
    </span>
  );
}
