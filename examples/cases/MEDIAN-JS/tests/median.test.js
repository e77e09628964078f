const assert = require('node:assert/strict');
const { test } = require('node:test');
const { median } = require('./solution');

test('an odd count', () => assert.equal(median([3, 1, 2]), 2));
test('an even count', () => assert.equal(median([4, 1, 3, 2]), 2.5));
test('numbers of different lengths', () => assert.equal(median([100, 9, 8]), 9));
test('the array is left alone', () => {
  const readings = [3, 1, 2];
  median(readings);
  assert.deepEqual(readings, [3, 1, 2]);
});
