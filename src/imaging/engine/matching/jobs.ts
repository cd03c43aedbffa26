export { estimate, findPatches, measureDistance } from './distance';
export { drawCrops, drawRender } from './drawing';
export { findLandmarks } from './landmarks';
export { locate } from './locate';
export { readRender } from './pictures';
