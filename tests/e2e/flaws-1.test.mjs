import { testFlaws } from '../support/flaws.mjs';

await testFlaws(0, 2);
