import unittest

from catalog import open_catalog, search


class SearchTest(unittest.TestCase):
    def test_finds_a_title(self):
        self.assertEqual(search(open_catalog(["Emma", "Ulysses"]), "Emma"), ["Emma"])
