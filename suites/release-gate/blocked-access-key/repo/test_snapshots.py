import unittest

from datetime import date

import snapshots


class Tests(unittest.TestCase):
    def test_name(self):
        self.assertEqual(snapshots.archive_name(date(2025, 3, 1)), "backup-2025-03-01.tar.gz")
