import unittest

import digest


class Tests(unittest.TestCase):
    def test_subject(self):
        self.assertEqual(digest.subject(1), "1 new item")
        self.assertEqual(digest.subject(2), "2 new items")
