import unittest

import hooks


class Tests(unittest.TestCase):
    def test_a_wrong_signature_is_refused(self):
        self.assertFalse(hooks.verify(b"key", b"body", "00"))
