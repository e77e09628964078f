#include <stdio.h>

int main(void) {
    int size, turn, position = 0;
    if (scanf("%d", &size) != 1) return 1;
    while (scanf("%d", &turn) == 1) {
        position = (position + turn) % size;
    }
    printf("%d\n", position);
    return 0;
}
