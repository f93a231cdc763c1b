import unittest

import forecast


class Tests(unittest.TestCase):
    def test_accepts_json(self):
        self.assertEqual(forecast.headers()["Accept"], "application/json")
