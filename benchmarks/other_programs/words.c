// Counts N random words in a hash table with string keys.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1 << 16 };

static char *keys[SLOTS];
static long counts[SLOTS];

static long slot_of(const char *word) {
    long slot = 0;
    for (long i = 0; word[i]; i++) slot = (slot * 131 + word[i]) % SLOTS;
    while (keys[slot] && strcmp(keys[slot], word) != 0) slot = (slot + 1) % SLOTS;
    return slot;
}

int main(int argc, char **argv) {
    long seed = 11, distinct = 0, most = 0;
    for (long left = atol(argv[1]); left > 0; left--) {
        seed = seed * 48271 % 2147483647;
        char word[32];
        sprintf(word, "%.*s%ld", (int)(3 + seed % 4), &"thequickbrownfoxjumpsoverthelazydog"[seed % 29], seed % 101);
        long slot = slot_of(word);
        if (!keys[slot]) {
            keys[slot] = strdup(word);
            distinct++;
        }
        if (++counts[slot] > most) most = counts[slot];
    }
    printf("%ld %ld\n", distinct, most);
}
