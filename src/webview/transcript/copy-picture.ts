/** Puts the original on the clipboard at full size, as PNG, which is the one format that clipboards take. */
export function copyPicture(uri: string): Promise<void> {
  // The item takes a promise, so that the write starts while the click still counts as the user's.
  return navigator.clipboard.write([new ClipboardItem({ 'image/png': pngOf(uri) })]);
}

async function pngOf(uri: string): Promise<Blob> {
  const image = Object.assign(new Image(), { crossOrigin: 'anonymous', src: uri });
  await image.decode();
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
  canvas.getContext('2d')?.drawImage(image, 0, 0);
  return canvas.convertToBlob({ type: 'image/png' });
}
