import { start } from './messages';
import { ViewerPage } from './page';

start(<ViewerPage />);
