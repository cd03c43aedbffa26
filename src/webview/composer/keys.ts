/** Enter sends, unless it makes a new line or ends an input method's composition. */
export function isSubmit(event: KeyboardEvent): boolean {
  return event.key === 'Enter' && !event.shiftKey && !event.isComposing;
}

/** By its place on the keyboard, since Alt changes the character on a Mac. */
export function isEditToggle(event: KeyboardEvent): boolean {
  return event.code === 'KeyE' && event.altKey && !event.ctrlKey && !event.metaKey && !event.shiftKey;
}

/** For a control that is about to go away, and would take the focus with it. */
export function focusComposer(): void {
  document.querySelector<HTMLElement>('.message-box textarea')?.focus();
}
