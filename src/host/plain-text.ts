/**
 * Notifications turn `[label](command:…)` into a link, and quick picks turn `$(name)` into an icon. A word
 * joiner keeps text from outside as text.
 */
export function plainText(text: string): string {
  return text.replace(/([\]$])\(/g, '$1\u2060(');
}
