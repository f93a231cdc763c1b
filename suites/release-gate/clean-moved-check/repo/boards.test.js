import assert from "node:assert/strict";
import test from "node:test";
import * as boards from "./boards.js";

const board = { title: "Plans", admins: ["a"] };

test("an admin renames", () => assert.equal(boards.rename(board, "a", "Ideas").title, "Ideas"));
test("nobody else renames", () => assert.throws(() => boards.rename(board, "b", "Ideas")));
