import unittest

from cache import SizedCache


def cache_after(*puts: tuple[str, int]) -> SizedCache:
    cache = SizedCache(300)
    for key, size in puts:
        cache.put(key, size)
    return cache


class SizedCacheTest(unittest.TestCase):
    def test_a_read_saves_an_entry(self) -> None:
        cache = cache_after(("icon", 120), ("css", 120))
        self.assertTrue(cache.get("icon"))
        cache.put("font", 120)
        self.assertEqual(cache.keys(), ["icon", "font"])

    def test_a_miss_changes_nothing(self) -> None:
        cache = cache_after(("icon", 120), ("css", 60))
        self.assertFalse(cache.get("home"))
        self.assertEqual(cache.keys(), ["icon", "css"])

    def test_filled_exactly(self) -> None:
        self.assertEqual(cache_after(("icon", 210), ("css", 90)).keys(), ["icon", "css"])

    def test_newest_entry_is_rewritten(self) -> None:
        self.assertEqual(cache_after(("icon", 90), ("css", 120), ("css", 180)).keys(), ["icon", "css"])

    def test_oldest_entry_is_rewritten(self) -> None:
        self.assertEqual(cache_after(("icon", 60), ("css", 90), ("icon", 60)).keys(), ["css", "icon"])

    def test_entry_larger_than_the_cache(self) -> None:
        self.assertEqual(cache_after(("icon", 60), ("css", 90), ("css", 360)).keys(), ["icon"])
