import unittest

import shares


class Tests(unittest.TestCase):
    def test_shares_add_up(self):
        self.assertEqual(sum(shares.split(100, 3)), 100)
