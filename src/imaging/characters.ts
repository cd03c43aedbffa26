const MAX_NAMED = 12;

/** For a message, in which the characters themselves may not show either: `"語" (U+8A9E), …`. */
export function nameCharacters(characters: string[]): string {
  const named = characters.slice(0, MAX_NAMED).map((character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
    return `${JSON.stringify(character)} (U+${code})`;
  });
  return named.join(', ') + (characters.length > MAX_NAMED ? ' and more' : '');
}
