import assert from "node:assert/strict";
import test from "node:test";
import { delays } from "./backoff.js";

test("doubles", () => assert.deepEqual(delays({ attempts: 2, baseSeconds: 2 }), [2000, 4000]));
