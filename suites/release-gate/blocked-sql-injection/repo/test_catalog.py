import unittest

import sqlite3

import catalog


class Tests(unittest.TestCase):
    def setUp(self):
        self.db = sqlite3.connect(":memory:")
        self.db.executescript("CREATE TABLE books (id, title); INSERT INTO books VALUES (1, 'Tides')")

    def test_by_id(self):
        self.assertEqual(catalog.handle(self.db, {"id": 1}), [("Tides",)])
