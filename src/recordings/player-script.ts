/** What runs in the page that plays a video. It is sent as text, so it can use nothing from outside. */

/** Defines `player`. Gives the video's facts, or null if it has no picture that can be played. */
export const openPlayer = (pieces: number) => `(async () => {
  const blobs = [];
  for (let piece = 0; piece < ${pieces}; piece++) blobs.push(await (await fetch('/' + piece)).blob());
  const video = document.createElement('video');
  // The event can come a moment before its frame does. The callback is not called for every frame.
  const next = async (event) => {
    const presented = new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    await new Promise((resolve, reject) => {
      video.addEventListener(event, resolve, { once: true });
      video.onerror = reject;
    });
    await Promise.race([presented, new Promise((resolve) => setTimeout(resolve, 150))]);
  };
  const seek = (timeMs) => ((video.currentTime = timeMs / 1000 + 0.001), next('seeked'));
  const contextOf = ({ width, height }) => {
    const context = Object.assign(document.createElement('canvas'), { width, height }).getContext('2d');
    context.imageSmoothingQuality = 'high';
    return context;
  };
  const shown = () => {
    const frame = new VideoFrame(video);
    const facts = { timeMs: frame.timestamp / 1000, transfer: frame.colorSpace.transfer };
    frame.close();
    return facts;
  };
  const base64 = (bytes) => {
    let text = '';
    for (let at = 0; at < bytes.length; at += 32768) text += String.fromCharCode(...bytes.subarray(at, at + 32768));
    return btoa(text);
  };

  const draw = async (timeMs, size = { width: video.videoWidth, height: video.videoHeight }) => {
    await seek(timeMs);
    const context = contextOf(size);
    context.drawImage(video, 0, 0, size.width, size.height);
    return context;
  };
  const drawCut = async (cut, frame) => {
    const { redact, crop, quarterTurns, flip, region, size, canvas } = cut;
    const whole = await draw(cut.startMs + (1000 * frame) / cut.rate);
    whole.fillStyle = cut.redacted;
    for (const { x, y, width, height } of redact) whole.fillRect(x, y, width, height);
    const turned = contextOf(quarterTurns % 2 ? { width: crop.height, height: crop.width } : crop);
    turned.translate(turned.canvas.width / 2, turned.canvas.height / 2);
    turned.scale(flip === 'horizontal' ? -1 : 1, flip === 'vertical' ? -1 : 1);
    turned.rotate((quarterTurns * Math.PI) / 2);
    turned.drawImage(whole.canvas, -crop.x - crop.width / 2, -crop.y - crop.height / 2);
    const result = contextOf(canvas);
    result.fillStyle = cut.background;
    result.fillRect(0, 0, canvas.width, canvas.height);
    const place = [(canvas.width - size.width) >> 1, (canvas.height - size.height) >> 1, size.width, size.height];
    result.drawImage(turned.canvas, region.x, region.y, region.width, region.height, ...place);
    return result;
  };
  // Given a canvas, the encoder would use the full range, which some players show with too much contrast.
  const yuvOf = (context) => {
    const { width, height } = context.canvas;
    const { data } = context.getImageData(0, 0, width, height);
    const yuv = new Uint8ClampedArray(width * height * 1.5);
    for (let at = 0; at < width * height; at++)
      yuv[at] = 16 + 0.1826 * data[4 * at] + 0.6142 * data[4 * at + 1] + 0.062 * data[4 * at + 2];
    const mean = (at) => (data[at] + data[at + 4] + data[at + 4 * width] + data[at + 4 * width + 4]) / 4;
    for (let y = 0, to = width * height; y < height; y += 2) {
      for (let at = 4 * y * width; at < 4 * (y + 1) * width; at += 8, to++) {
        const red = mean(at), green = mean(at + 1), blue = mean(at + 2);
        yuv[to] = 128 - 0.1006 * red - 0.3386 * green + 0.4392 * blue;
        yuv[to + (width * height) / 4] = 128 + 0.4392 * red - 0.3989 * green - 0.0403 * blue;
      }
    }
    const colorSpace = { matrix: 'bt709', primaries: 'bt709', transfer: 'iec61966-2-1', fullRange: false };
    return [yuv, { format: 'I420', codedWidth: width, codedHeight: height, colorSpace }];
  };
  const fileOf = ({ canvas }, type) => canvas.toDataURL(type, 0.95).split(',')[1];

  window.player = {
    sample: async (timeMs, size) => base64((await draw(timeMs, size)).getImageData(0, 0, size.width, size.height).data),
    frame: async (timeMs, type) => fileOf(await draw(timeMs), type),
    picture: async (cut, frame) => fileOf(await drawCut(cut, frame), 'image/png'),
    async frameTimes(timesMs) {
      const found = new Set();
      for (const timeMs of timesMs) found.add((await seek(timeMs), shown().timeMs));
      return [...found];
    },
    async encode(cut, config, keyInterval, maxBytes) {
      if (!(await VideoEncoder.isConfigSupported(config)).supported) return 'unsupported';
      const track = { frames: [] };
      let length = 0;
      const output = (chunk, { decoderConfig }) => {
        const bytes = new Uint8Array(chunk.byteLength);
        chunk.copyTo(bytes);
        length += bytes.length;
        track.frames.push({ bytes: base64(bytes), timeMs: Math.round(chunk.timestamp / 1000), isKey: chunk.type === 'key' });
        if (decoderConfig) track.configuration = base64(new Uint8Array(decoderConfig.description ?? []));
      };
      // After an error the next call throws.
      const encoder = new VideoEncoder({ output, error: () => {} });
      encoder.configure(config);
      for (let index = 0; index < cut.frameCount && length <= maxBytes; index++) {
        const times = { timestamp: Math.round((1e6 * index) / cut.rate), duration: Math.round(1e6 / cut.rate) };
        const [yuv, layout] = yuvOf(await drawCut(cut, index));
        const frame = new VideoFrame(yuv, { ...layout, ...times });
        encoder.encode(frame, { keyFrame: index % keyInterval === 0 });
        frame.close();
        while (encoder.encodeQueueSize > 4) await new Promise((resolve) => (encoder.ondequeue = resolve));
      }
      await encoder.flush();
      encoder.close();
      return track;
    },
  };

  try {
    video.preload = 'auto';
    video.src = URL.createObjectURL(new Blob(blobs));
    await next('loadeddata');
    if (video.videoWidth === 0) return null;
    const { transfer } = shown();
    // A video recorded by a browser has no duration in its header. Seeking to the end reveals it.
    if (video.duration === Infinity) await seek(1e12);
    return {
      width: video.videoWidth,
      height: video.videoHeight,
      durationMs: Math.round(video.duration * 1000),
      hasSound: video.webkitAudioDecodedByteCount > 0,
      isHdr: transfer === 'pq' || transfer === 'hlg',
    };
  } catch {
    return null;
  }
})()`;
