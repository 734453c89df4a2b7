import { testFlaws } from '../support/flaws.mjs';

await testFlaws(1, 2);
