/** Decimal units, as providers state their limits. */
export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  if (bytes < 999_500) return `${Math.round(bytes / 1000)} KB`;
  return `${Number((bytes / 1_000_000).toFixed(1))} MB`;
}

/** Continues "The file is". It leaves out a size that would read the same as the limit. */
export function overLimit(bytes: number, limitBytes: number): string {
  const [size, limit] = [formatBytes(bytes), formatBytes(limitBytes)];
  return `${size === limit ? 'just' : `${size},`} over the limit of ${limit}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The length of that many bytes in base64. */
export function base64Length(bytes: number): number {
  return Math.ceil(bytes / 3) * 4;
}

/** In percent, to three digits. Only exactly zero is shown as 0%. */
export function formatShare(share: number): string {
  return share > 0 && share < 0.00001 ? '<0.001%' : `${Number((100 * share).toPrecision(3))}%`;
}

export const seconds = (ms: number): string => `${Math.round(ms / 10) / 100} s`;
