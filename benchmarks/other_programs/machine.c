// A stack machine, whose program runs a loop N times.
#include <stdio.h>
#include <stdlib.h>

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, MODULO, JUMP_IF, STOP };

typedef struct { long at, depth, stack[16], cells[4]; } Machine;

long code[29] = {
    LOAD, 1, PUSH, 31, MULTIPLY, LOAD, 0, ADD, PUSH, 1000003, MODULO, STORE, 1,
    LOAD, 0, PUSH, -1, ADD, STORE, 0, LOAD, 0, JUMP_IF, 0, STOP,
};

static void push(Machine *m, long value) { m->stack[m->depth++] = value; }
static long pop(Machine *m) { return m->stack[--m->depth]; }

static void run(Machine *m) {
    for (long top;;) {
        switch (code[m->at++]) {
            case PUSH: push(m, code[m->at++]); break;
            case LOAD: push(m, m->cells[code[m->at++]]); break;
            case STORE: top = pop(m); m->cells[code[m->at++]] = top; break;
            case ADD: top = pop(m); push(m, top + pop(m)); break;
            case MULTIPLY: top = pop(m); push(m, top * pop(m)); break;
            case MODULO: top = pop(m); push(m, pop(m) % top); break;
            case JUMP_IF: m->at = pop(m) != 0 ? code[m->at] : m->at + 1; break;
            default: return;
        }
    }
}

int main(int argc, char **argv) {
    Machine m = {0};
    m.cells[0] = atol(argv[1]);
    run(&m);
    printf("%ld\n", m.cells[1]);
}
