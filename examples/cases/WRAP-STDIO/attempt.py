import sys


def main() -> None:
    width = int(sys.stdin.readline())
    line = ""
    for word in sys.stdin.read().split():
        if line and len(line) + 1 + len(word) < width:
            line += " " + word
            continue
        if line:
            print(line)
        while len(word) > width:
            print(word[:width])
            word = word[width:]
        line = word
    if line:
        print(line)


if __name__ == "__main__":
    main()
