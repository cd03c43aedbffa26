import { start } from '../viewer/messages';
import { GalleryPage } from './page';

start(<GalleryPage />);
