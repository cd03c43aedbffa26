/** Programs that are not Easel, by which the tests judge its files. */
import { spawnSync } from 'node:child_process';
import { findOnPath, installWithApt, SetupError } from './editor/programs';

/** Windows has a `convert` of its own, which converts disks. */
function installedMagick(): string | undefined {
  const program = findOnPath('magick', 'convert');
  return program && spawnSync(program, ['-version']).stdout?.includes('Version: ImageMagick')
    ? program
    : undefined;
}

const JUDGES = {
  magick: { installed: installedMagick, debian: 'imagemagick' },
  exiftool: { installed: () => findOnPath('exiftool'), debian: 'libimage-exiftool-perl' },
  ffmpeg: { installed: () => findOnPath('ffmpeg'), debian: 'ffmpeg' },
  ffprobe: { installed: () => findOnPath('ffprobe'), debian: 'ffmpeg' },
  openssl: { installed: () => findOnPath('openssl'), debian: 'openssl' },
  icns2png: { installed: () => findOnPath('icns2png'), debian: 'icnsutils' },
  pngquant: { installed: () => findOnPath('pngquant'), debian: 'pngquant' },
  butteraugli: { installed: () => findOnPath('butteraugli_main'), debian: 'libjxl-devtools' },
  ssimulacra: { installed: () => findOnPath('ssimulacra_main'), debian: 'libjxl-devtools' },
};

const found = new Map<string, string>();

/** Installs it first, if that is needed and possible. */
export function findJudge(name: keyof typeof JUDGES): string {
  const { installed, debian } = JUDGES[name];
  const program = found.get(name) ?? installed() ?? (installWithApt(debian) ? installed() : undefined);
  if (!program) {
    throw new SetupError(
      `The tests need ${name}, which is not on PATH and could not be installed. On Debian: apt-get install ${debian}`,
    );
  }
  found.set(name, program);
  return program;
}
