import unittest

import sqlite3

import stock


class Tests(unittest.TestCase):
    def setUp(self):
        self.db = sqlite3.connect(":memory:")
        self.db.executescript("CREATE TABLE items (name, price); INSERT INTO items VALUES ('a', 2), ('b', 1)")

    def test_by_name(self):
        self.assertEqual(stock.listing(self.db, {}), ["a", "b"])
