import assert from "node:assert/strict";
import test from "node:test";
import { respond } from "./server.js";

test("health", () => assert.equal(respond("/health").body, "ok"));
