from collections import OrderedDict


class SizedCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.used = 0
        self.entries: OrderedDict[str, int] = OrderedDict()

    def get(self, key: str) -> bool:
        if key not in self.entries:
            return False
        self.entries.move_to_end(key)
        return True

    def put(self, key: str, size: int) -> None:
        self.used -= self.entries.get(key, 0)
        if size > self.capacity:
            return
        while self.entries and self.used + size > self.capacity:
            self.used -= self.entries.popitem(last=False)[1]
        self.entries[key] = size
        self.used += size

    def keys(self) -> list[str]:
        return list(self.entries)
