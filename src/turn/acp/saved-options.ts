import { isDeepStrictEqual } from 'node:util';
import type { EntryOf, NewEntry } from '../../log/entries';
import type { History } from '../../log/history';
import { type AgentControls, MAIN_CATEGORIES, type MainOption, mainOptions } from './options';

// An agent's options belong to no branch: the newest entry of the whole log holds, wherever it stands.

function lastSaved({ entries }: History, model: string) {
  return entries.findLast(
    (entry): entry is EntryOf<'agent-options'> => entry.type === 'agent-options' && entry.model === model,
  );
}

/** The values that the agent's next process is given. */
export function savedOptions(history: History, model: string): Record<string, string> {
  return lastSaved(history, model)?.values ?? {};
}

/** Earlier versions logged no labels, so their values are shown as they are. */
export function savedMainOptions(history: History, model: string): MainOption[] {
  const { main, values = {} } = lastSaved(history, model) ?? {};
  return main ?? MAIN_CATEGORIES.flatMap((id) => (values[id] ? { id, name: id, value: values[id] } : []));
}

/** What the log lacks of the options' values. */
export function optionEntries(controls: AgentControls | undefined, history: History): NewEntry[] {
  if (!controls?.options.length) return [];
  const { model, options } = controls;
  const values = Object.fromEntries(options.map(({ id, value }) => [id, value]));
  return isDeepStrictEqual(values, savedOptions(history, model))
    ? []
    : [{ type: 'agent-options', model, values, main: mainOptions(options) }];
}
