export { measureDistance } from './distance';
export { drawCrops, drawRender, loadMarks } from './drawing';
export { estimate } from './estimate';
export { findLandmarks } from './landmarks';
export { likeness, locate } from './locate';
export { describeShapes, findPatches } from './patches';
export { readRender } from './pictures';
export { readShadow } from './shadow';
export { warp } from './warp';
