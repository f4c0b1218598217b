// N puzzles of three water jugs, each solved by a breadth-first search over a set of states.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <queue>
#include <unordered_set>
#include <vector>

struct State {
    long a, b, c;
    bool operator==(const State &o) const { return a == o.a && b == o.b && c == o.c; }
};
struct StateHash {
    size_t operator()(const State &s) const { return (s.a * 1000003 + s.b) * 1000003 + s.c; }
};
struct Visit { State state; long moves; };
struct Outcome { long moves; size_t states; };

static long seed = 1;

static long roll(long n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static std::vector<State> successors(const State &s, const State &full) {
    long ab = std::min(s.a, full.b - s.b), ac = std::min(s.a, full.c - s.c);
    long ba = std::min(s.b, full.a - s.a), bc = std::min(s.b, full.c - s.c);
    long ca = std::min(s.c, full.a - s.a), cb = std::min(s.c, full.b - s.b);
    return {
        {full.a, s.b, s.c}, {s.a, full.b, s.c}, {s.a, s.b, full.c},
        {0, s.b, s.c}, {s.a, 0, s.c}, {s.a, s.b, 0},
        {s.a - ab, s.b + ab, s.c}, {s.a - ac, s.b, s.c + ac},
        {s.a + ba, s.b - ba, s.c}, {s.a, s.b - bc, s.c + bc},
        {s.a + ca, s.b, s.c - ca}, {s.a, s.b + cb, s.c - cb},
    };
}

// The moves are -1 if the goal cannot be reached.
static Outcome solve(const State &full, const State &goal) {
    std::unordered_set<State, StateHash> seen = {{0, 0, 0}};
    std::queue<Visit> queue;
    queue.push({{0, 0, 0}, 0});
    while (!queue.empty()) {
        Visit visit = queue.front();
        queue.pop();
        if (visit.state == goal) return {visit.moves, seen.size()};
        for (const State &next : successors(visit.state, full)) {
            if (seen.insert(next).second) queue.push({next, visit.moves + 1});
        }
    }
    return {-1, seen.size()};
}

int main(int, char **argv) {
    long solved = 0, states = 0;
    for (long round = std::atol(argv[1]); round > 0; round--) {
        State full = {20 + roll(40), 40 + roll(60), 60 + roll(80)};
        State goal = {0, roll(full.b), roll(full.c)};
        Outcome outcome = solve(full, goal);
        if (outcome.moves >= 0) solved++;
        states += outcome.states;
        std::printf("%ld %ld %ld: %ld\n", full.a, full.b, full.c, outcome.moves);
    }
    std::printf("%ld solved, %ld states\n", solved, states);
}
