// Builds, packs and installs Easel once for all the suites of `npm test`.
import { installedExtensions } from '../../test/support/editor/launch';
import { testWorkerScript } from '../../test/support/imaging';
import { projectWithEasel } from '../../test/support/program';

await Promise.all([testWorkerScript(), projectWithEasel(), installedExtensions()]);
