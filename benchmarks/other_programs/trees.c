// Builds and walks binary trees, up to depth N, while one of that depth stays alive.
#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *kids; } Node;

static void grow(Node *node, long depth) {
    if (depth == 0) return;
    node->kids = calloc(2, sizeof(Node));
    grow(&node->kids[0], depth - 1);
    grow(&node->kids[1], depth - 1);
}

static long count(Node *node) {
    return !node->kids ? 1 : 1 + count(&node->kids[0]) + count(&node->kids[1]);
}

static void drop(Node *node) {
    if (!node->kids) return;
    drop(&node->kids[0]);
    drop(&node->kids[1]);
    free(node->kids);
}

int main(int argc, char **argv) {
    long deepest = atol(argv[1]), total = 0;
    Node kept = {0};
    grow(&kept, deepest);
    for (long depth = 4; depth <= deepest; depth += 2) {
        for (long i = 0; i < 1L << (deepest - depth + 4); i++) {
            Node root = {0};
            grow(&root, depth);
            total += count(&root);
            drop(&root);
        }
    }
    printf("%ld %ld\n", total, count(&kept));
}
