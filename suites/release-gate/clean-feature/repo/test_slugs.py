import unittest

import slugs


class Tests(unittest.TestCase):
    def test_words(self):
        self.assertEqual(slugs.slugify("Hello, World!"), "hello-world")
