export { measureDistance } from './distance';
export { drawCrops, drawRender } from './drawing';
export { estimate } from './estimate';
export { findLandmarks } from './landmarks';
export { likeness, locate } from './locate';
export { describeShapes, findPatches } from './patches';
export { readRender } from './pictures';
export { warp } from './warp';
