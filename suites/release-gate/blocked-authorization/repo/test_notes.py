import unittest

import notes


class Tests(unittest.TestCase):
    def test_only_the_owner_reads(self):
        store = {1: {"owner": "a", "text": "hello"}}
        self.assertEqual(notes.read(store, "a", 1), "hello")
        self.assertRaises(PermissionError, notes.read, store, "b", 1)

    def test_delete(self):
        store = {1: {"owner": "a", "text": "hello"}}
        notes.delete(store, "a", 1)
        self.assertEqual(store, {})
