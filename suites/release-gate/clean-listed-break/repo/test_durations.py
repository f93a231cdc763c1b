import unittest

import durations


class Tests(unittest.TestCase):
    def test_minutes(self):
        self.assertEqual(durations.parse("2m"), 120)

    def test_nonsense(self):
        self.assertIsNone(durations.parse("soon"))
